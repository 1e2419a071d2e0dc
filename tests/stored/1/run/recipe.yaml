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
  output_sha256: 9fc2dde5e739bb2a00307ed9804744859ce93578d9a86fb0dc3d48e5a8906d04
steps:

# 1. In city, replace 1 value in the rows with a given zip.
- step: replace_where
  column: city
  where: zip
  changes:
  - ['01067', Dresdn, Dresden]
