# Replay with: pumice apply recipe.yaml INPUT -o OUTPUT
recipe: 1
read: {}
origin:
  input_sha256: 9e06bbe371ab111b0f2199f323446ebbdfd124cc2c9786da38e70e2c70928ca2
  guessed:
    format: delimited
    encoding: utf-8
    separator: ','
    quote: '"'
    escape: ''
    padded: false
    skip_lines: 0
    header_rows: 1
    footer_rows: 0
  output_sha256: e5cb70ce6ec07c6c06636fed557512b796c07526da29796822bd4dcfb2f6318c
steps:

# 1. In city, replace 1 value in the rows with a given zip.
- step: replace_where
  column: city
  where: zip
  changes:
  - ['01067', Dresdn, Dresden]

# 2. In city, edit 1 cell.
- step: edit
  column: city
  cells:
  - [511b97f4d220b9d0, 1, Köln, Bonn]

# Off. In city, write the text in upper case.
- step: case
  skip: true
  column: city
  to: upper
