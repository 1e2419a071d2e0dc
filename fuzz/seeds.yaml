# Sound inputs of each parser, for the fuzzer and the tests to damage.
delimited:
  - "a,b\n1,2\n3,4\n"
  - "Stock\r\n\r\nsku; name\r\nA; \"x;\r\n\"\"y\"\r\nB; 9\" z\r\n;\r\nTotal;2\r\n"
  - "\uFEFFa\tb\n'x'\t\"y\\\"\"\n\n1\t2\t3"
logs:
  - "{\"a\":1.10,\"o\":{\"k\":[1,\"]\"],\"s\":\"\\u00e9\\ud83d\\ude00\"}}\n{\"a\":null}\n"
  - "{\"Records\":[{\"a\":{\"b\":1}},\n{\"c\":true}],\"next\":2}"
  - "a=1 msg=\"x=y \\\"z\\\"\" b=two words\na=2 b= c='d e'\n"
  - "<13>Mar  7 13:06:56 gw CEF:0|A|W\\|2|1|100|Scan|5|src=10.0.0.1 msg=a\\=b c\n"
  - "LEEF:2.0|A|W|1|7|x5E|a=1^b=2\n"
  - "<34>1 2024-01-01T10:00:00Z gw su 1 ID7 [e@1 a=\"b\\]\"] hello\n"
  - "#separator \\x09\n#unset_field\t-\n#fields\tts\tuser\n1.5\tx\\x09\n2\t-\n#close\t1\n"
  - "#Version: 1.0\n#Fields: date note\n2024-01-03 \"a \"\"b\"\"\"\n#Fields: c\n-\n"
  - "10.0.0.1 - - [17/May/2015:10:05:03 +0000] \"GET / HTTP/1.1\" 200 5 \"-\" \"curl\"\n"
  - "2024/01/01 10:00:00 started\n2024/01/01 10:00:01 failed\n\tat a.B\n"
rules:
  - 'a = "UK", zip -> b, `c d` = 1 allow 0.1% warn  # why'
  - 'never a.x < b.x and 1e3 >= a.y and a.z not in ("p", 01) and a.`w` is not empty'
  - "unique a, b\nrequired c allow 3 rows\nat least 2 rows\nnewest d within 2 days"
  - "a between -1.5 and 2\nb matches '[0-9]+'\nc, d in table \"t.csv\" (e, f)\n-> g"
  - 'a = “x” or zip != b and b matches "y"'
recipe:
  - |
    recipe: 1
    read: {encoding: cp1252, separator: ";", skip_lines: 1}
    inputs: {other: {file: b.csv, sheet: 2}}
    steps:
    - {step: replace, column: a, values: {x: y}}
    - {step: split, column: a, separator: ",", into: [b, c], skip: true}
    - {step: select, where: a > 1, table: other, result: few}
  - |
    recipe: 1
    origin: {input_sha256: ab, guessed: {format: jsonl}}
    steps:
    - step: dates
      column: a
      order: dmy
step:
  - split name ', ' into=last,first
  - split place into=city,state example='Salem OR|Salem|OR'
  - 'few = other: select total > 100'
  - replace status old=new 'a b'=c
  - pairs = match name distance=2
  - dates sold order=dmy
  - sort -total
  - lookup b.csv on=id
  - '{step: phones, column: a, region: US}'
  - numbers price '#,##0.00'
  - units weight kg
  - format code '(\d+)-(\d+)' '\2-\1'
  - view select * from t
