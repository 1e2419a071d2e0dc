# From invented papers to one row for each author:
#   pumice apply examples/authors.yaml -o authors.csv --write pairs=pairs.csv --exceptions fix.csv
recipe: 1
inputs:
  papers: examples/papers.csv
  venues: examples/venues.csv
steps:
- {step: dates, table: papers, column: published}
- {step: lookup, table: papers, file: venues, on: venue}

- step: map
  table: papers
  result: authors
  columns: authors
  pattern: '(?P<name>\w[^;(]*?) \((?P<institute>[^)]*)\)'
- {step: cluster_values, table: authors, column: institute}

- {step: match, table: authors, result: pairs, columns: name, block: institute, distance: 2}
- {step: cluster, table: authors, pairs: pairs}
- {step: merge_rows, table: authors, result: people, by: cluster, rules: {institute: 'newest:published'}}

- step: view
  sql: >
    SELECT people.name, people.institute, count(*) AS papers
    FROM people JOIN authors USING (cluster)
    WHERE authors.reviewed = 'yes'
    GROUP BY people.name, people.institute
    ORDER BY papers DESC, name
