# Replay with: pumice apply recipe.yaml INPUT -o OUTPUT
recipe: 1
read: {}
steps:

# 1. In city, replace 1 value wherever found.
- step: replace
  column: city
  values:
    Dresdn: Dresden

# 2. In city, edit 1 cell.
- step: edit
  column: city
  cells:
  - [511b97f4d220b9d0, 1, Köln, Bonn]

# 3. Drop country.
- step: drop
  columns: [country]
