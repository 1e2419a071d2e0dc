"""JSON and logs: each format's fields and escapes, and that a patch leaves every other byte."""

import json
import struct
import tempfile
from pathlib import Path
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

import pumice
from pumice import InputError, Recipe
from pumice.formats import text
from pumice.steps import Replace


def records(path, **options):
    result = pumice.apply(Recipe(), path, **options)
    return [{name: value for name, value in row.items() if value is not None} for row in result.data.to_dicts()]


ZEEK = (
    "#separator \\x09\n#empty_field\t(empty)\n#unset_field\t-\n"
    "#fields\tts\tuser\ttags\n#types\ttime\tstring\tset[string]\n"
    "1.50\tmark\ta\\x2cb,c\n2.0\tx\\x09\\xc3\\xa9\\\\\\xff\t(empty)\n3\t\\x2d\t-\n#close\t2024\n"
)
W3C = '#Version: 1.0\n#Fields: date cs(Agent)\n2024-01-02 mark\n#Fields: date note status\n2024-01-03 "a ""b""" -\n'
BSD = {"timestamp": "Mar  7 13:06:56", "host": "gw"}
FRAMED = {"syslog_priority": "13", "syslog_timestamp": "Mar  7 13:06:56", "syslog_host": "gw"}
CEF = "CEF:0|Acme|Wall\\|2|1.0|100|Port scan|5|src=10.0.0.1 user=mark msg=a\\=b c\\\\d\\nnext url=/x?q=1"
CEF_HEAD = {"cef_version": "0", "device_vendor": "Acme", "device_product": "Wall|2", "device_version": "1.0"}
CEF_ROW = CEF_HEAD | {"signature_id": "100", "name": "Port scan", "severity": "5", "src": "10.0.0.1", "user": "mark"}
CEF_ROW |= {"msg": "a=b c\\d\nnext", "url": "/x?q=1"}
LEEF = {"vendor": "Acme", "product": "Wall", "product_version": "1", "event_id": "7", "a": "mark", "b": "x y=1"}
VISIT = {"client": "10.0.0.1", "time": "17/May/2015:10:05:03 +0000"}
# Every sample has one cell that says mark.
SAMPLES = {
    "jsonl": (
        '{"id":12345678901234567890,"v":1.10,"o":{"k":"mark","e":{}}}\r\n\n'
        '{"v":2e3, "v":[1, "]"],"s":"\\u00e9\\"","n":null}',
        [
            {"id": "12345678901234567890", "v": "1.10", "o.k": "mark", "o.e": "{}"},
            {"v": "2e3", "v_2": '[1, "]"]', "s": 'é"'},
        ],
    ),
    "json": ('\ufeff[\n {"a": "mark"},\n {\n  "a": true\n }\n]\n', [{"a": "mark"}, {"a": "true"}]),
    "json cloudtrail": ('{"Records":[{"a":{"b":"mark"}},{"c":1}]}\n{"Records":[]}', [{"a.b": "mark"}, {"c": "1"}]),
    "json from an API": (
        '{"total":2,"data":[{"a":"mark"},{"data":[{}]}],"next":{"x":[1]}}',
        [{"a": "mark"}, {"data": "[{}]"}],
    ),
    "jsonl as typed": ('```\n// x\n{"a":"mark",},\n{"a":{"b":1,}}\n```\n', [{"a": "mark"}, {"a.b": "1"}]),
    "timed": (
        "2024/01/01 10:00:00 mark\n\tat a.B\n",
        [{"time": "2024/01/01 10:00:00", "message": "mark"}, {"unparsed": "\tat a.B"}],
    ),
    "timed pairs": ("2024-01-01T10:00:00Z a=1 b=mark\n", [{"time": "2024-01-01T10:00:00Z", "a": "1", "b": "mark"}]),
    "keyvalue in values": ("a=mark u=x=1;y=2;z=3 m='b=1 c=2'\n", [{"a": "mark", "u": "x=1;y=2;z=3", "m": "b=1 c=2"}]),
    "syslog cef with a space": (f"<13>Mar  7 13:06:56 gw {CEF.replace(':', ': ')}\n", [FRAMED | CEF_ROW]),
    "json stream": ('{\n "a": "mark"\n}\n{\n "a": 2\n}\n', [{"a": "mark"}, {"a": "2"}]),
    "zeek": (
        ZEEK,
        [
            {"ts": "1.50", "user": "mark", "tags": "a\\x2cb,c"},
            {"ts": "2.0", "user": "x\té\\\\xff", "tags": ""},
            {"ts": "3", "user": "-"},
        ],
    ),
    "w3c": (W3C, [{"date": "2024-01-02", "cs(Agent)": "mark"}, {"date": "2024-01-03", "note": 'a "b"'}]),
    "keyvalue": (
        'a=007 msg="x=y \\"z\\"" b=mark\na=2 user="CORP\\nina" flag note=two words c=\n',
        [
            {"a": "007", "msg": 'x=y "z"', "b": "mark"},
            {"a": "2", "user": "CORP\\nina", "flag": "flag", "note": "two words", "c": ""},
        ],
    ),
    "keyvalue logfmt": ('level=info msg="a\\nb" by=mark\n', [{"level": "info", "msg": "a\nb", "by": "mark"}]),
    "keyvalue check point": ("time=1|rule=a\\|b c|by=mark\n", [{"time": "1", "rule": "a|b c", "by": "mark"}]),
    "cef": (CEF + "\n", [CEF_ROW]),
    "leef": ("LEEF:1.0|Acme|Wall|1|7|a=mark\tb=x y=1\n", [{"leef_version": "1.0", **LEEF}]),
    "leef 2": ("LEEF:2.0|Acme|Wall|1|7|x5E|a=mark^b=x y=1\n", [{"leef_version": "2.0", **LEEF}]),
    "syslog": (
        "Mar  7 13:06:56 gw sshd[12]: mark\nMar  7 13:06:56 gw last message repeated\n",
        [{**BSD, "program": "sshd", "pid": "12", "message": "mark"}, {**BSD, "message": "last message repeated"}],
    ),
    "syslog 5424": (
        '<34>1 2024-01-02T03:04:05.6Z gw su - ID7 [o@1 ip="a\\]b" by="mark"][m n="1"] \ufeffdone\n<1>1 - - - - - -\n',
        [
            {"priority": "34", "timestamp": "2024-01-02T03:04:05.6Z", "host": "gw", "program": "su", "msgid": "ID7"}
            | {"message": "done", "o@1.ip": "a]b", "o@1.by": "mark", "m.n": "1"},
            {"priority": "1"},
        ],
    ),
    "syslog check point": (
        '<1>1 - gw CheckPoint - - [action:"Accept"; by:"mark"; ]\n',
        [{"priority": "1", "host": "gw", "program": "CheckPoint", "action": "Accept", "by": "mark"}],
    ),
    "syslog cef": (f"<13>Mar  7 13:06:56 gw {CEF}\n", [FRAMED | CEF_ROW]),
    "syslog fortigate": (
        '<189>date=2024-01-02 by="mark"\n',
        [{"syslog_priority": "189", "date": "2024-01-02", "by": "mark"}],
    ),
    "syslog json": (
        '<13>Mar  7 13:06:56 gw app: {"message":"mark"}\n',
        [FRAMED | {"syslog_program": "app", "message_2": "mark"}],
    ),
    "syslog csv": (
        '<13>Mar  7 13:06:56 gw 1,2024/03/07 13:06:56,mark,"a,b",,,,,,,,x\n',
        [
            FRAMED
            | {
                "column_1": "1",
                "column_2": "2024/03/07 13:06:56",
                "column_3": "mark",
                "column_4": "a,b",
                "column_12": "x",
            }
        ],
    ),
    "access": (
        '10.0.0.1 - mark [17/May/2015:10:05:03 +0000] "GET /a HTTP/1.1" 200 - "-" "x \\"y\\" \\xc3\\xa9"\n'
        '10.0.0.1 - - [17/May/2015:10:05:03 +0000] "\\x16\\x03" 400 0\n',
        [
            VISIT
            | {
                "user": "mark",
                "method": "GET",
                "target": "/a",
                "protocol": "HTTP/1.1",
                "status": "200",
                "user_agent": 'x "y" é',
            },
            VISIT | {"request": "\x16\x03", "status": "400", "bytes": "0"},
        ],
    ),
}


@pytest.mark.parametrize("name", SAMPLES)
def test_formats_are_known_by_content(save, name):
    content, wanted = SAMPLES[name]
    assert records(source := save(content, "input.txt")) == wanted
    assert pumice.profile(source).layout.format == name.split()[0]


def replacing(source, new, **options):
    column = next(name for row in records(source, **options) for name, value in row.items() if value == "mark")
    return Recipe((Replace(column=column, values={"mark": new}),))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le"])
@pytest.mark.parametrize("name", SAMPLES)
def test_a_patch_leaves_every_other_byte(save, tmp_path, name, encoding):
    content = SAMPLES[name][0]
    source = save(content.encode(encoding), "input.txt")
    pumice.apply(replacing(source, "märk", encoding=encoding), source, out := tmp_path / "out.txt", encoding=encoding)
    assert out.read_bytes() == content.replace("mark", "märk").encode(encoding)


@given(st.sampled_from(list(SAMPLES)), st.text(st.sampled_from(list('ab "\\=|,;]^\t\n-é')), min_size=1, max_size=6))
def test_any_value_is_written_so_that_it_reads_back_or_is_refused(name, new):
    content, rows = SAMPLES[name]
    with tempfile.TemporaryDirectory() as folder:
        (source := Path(folder, "input.txt")).write_bytes(content.encode())
        try:
            pumice.apply(replacing(source, new), source, out := Path(folder, "out.txt"))
        except InputError:
            assert not name.startswith("json")
            return
        wanted = [{key: new if value == "mark" else value for key, value in row.items()} for row in rows]
        assert records(out, format=name.split()[0]) == wanted


names = st.text(st.sampled_from(list('ab"\\é{')), min_size=1, max_size=2)
scalars = st.none() | st.booleans() | st.integers() | st.text(max_size=5)
values = st.recursive(
    scalars, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(names, inner, max_size=3), max_leaves=6
)


@given(
    st.lists(st.dictionaries(names, values, max_size=3), min_size=1, max_size=6),
    st.booleans(),
    st.booleans(),
    st.integers(8, 90),
)
def test_json_agrees_with_pythons_own_reader(rows, as_array, ascii_only, block):
    def dumps(value):
        return json.dumps(value, ensure_ascii=ascii_only)

    def flat(value, path=""):
        if isinstance(value, dict) and (value or not path):
            return {name: leaf for key, inner in value.items() for name, leaf in flat(inner, f"{path}{key}.").items()}
        return {} if value is None else {path[:-1]: value if isinstance(value, str) else dumps(value)}

    content = dumps(rows) if as_array else "".join(dumps(row) + "\n" for row in rows)
    with tempfile.TemporaryDirectory() as folder, patch.object(text, "BLOCK", block):
        (source := Path(folder, "input.txt")).write_bytes(content.encode())
        options = {"format": "json" if as_array else "jsonl", "encoding": "utf-8"}
        assert records(source, **options) == list(map(flat, rows))
        pumice.convert(source, again := Path(folder, "again.jsonl"), **options)
        assert records(again, format="jsonl", encoding="utf-8") == list(map(flat, rows))


@given(
    st.sampled_from(["jsonl", "keyvalue", "cef", "syslog"]),
    st.lists(st.text(st.sampled_from(list('{}[]":,\\a1= |é')), max_size=14), max_size=6),
)
def test_no_line_is_lost_however_broken(name, lines):
    lines = [SAMPLES[name][0].splitlines()[0], *lines]
    with tempfile.TemporaryDirectory() as folder:
        (source := Path(folder, "input.txt")).write_bytes("\n".join(lines).encode())
        rows = records(source, format=name, encoding="utf-8")
    filled = [line for line in lines if line.strip()]
    assert [row.get("unparsed", line) for row, line in zip(rows, filled, strict=True)] == filled


def test_a_line_that_fits_nothing_is_kept_and_reported(save):
    source = save('{"a":1}\n{"a":2}\n{"a":\n{"a":4}\n', "input.jsonl")
    assert records(source)[2] == {"unparsed": '{"a":'}
    assert pumice.profile(source).notes == ["Line 3 does not fit the format, and is kept in the column unparsed."]


@pytest.mark.parametrize(
    "content",
    [
        "time,user\n" + "2024-01-01T10:00:00 UTC,a b\n" * 3,
        "time;user\n" + "Jan 1, 2024 10:00:00 AM;a\n" * 3,
        "id,raw\n" + '1,1.1.1.1 - - [05/Jan/2024:10:00:00 +0000] "GET / HTTP/1.1" 200 5\n' * 3,
        "a\tb\n" + '{"x":1}\t{"y":2}\n' * 3,
        "#Fields: name and age\nname,age\n" + "a,1\n" * 3,
        "2024-01-01 10:00:00,a b,1\n" * 3,
    ],
)
def test_a_table_that_holds_log_lines_is_a_table(save, content):
    layout = pumice.profile(save(content)).layout
    assert (layout.format, layout.height) == ("delimited", 3)


def test_stray_bytes_do_not_stop_a_log(save, tmp_path):
    line = "Mar  7 13:06:56 gw sshd: user é\n".encode()
    source = save(line * 3 + line.replace("é".encode(), b"\xff") + b"\0" * 50 + b"\n" + line, "auth.log")
    assert [row["message"] for row in records(source)][2:] == ["user é", "user \\xff", "user é"]
    pumice.clean(source, tmp_path / "run")
    assert (tmp_path / "run" / "clean.log").read_bytes() == source.read_bytes()


def test_json_lines_keep_numbers_and_strings_apart(save, tmp_path):
    source = save('{"n":1.10,"zip":"01","l":[1]}\n{"n":2,"zip":"2","l":[]}\n', "input.jsonl")
    assert pumice.convert(source, tmp_path / "out.jsonl").output.read_bytes() == source.read_bytes()


def test_a_table_in_json_is_repaired_and_a_log_is_not(save, tmp_path):
    towns = ["Lisbon"] * 9 + ["Lisobn"]
    for name, line, left in ("a.jsonl", '{{"n": {}, "town": "{}"}}\n', "Lisbon"), ("a.log", "n={} town={}\n", "Lisobn"):
        source = save("".join(line.format(*row) for row in enumerate(towns)), name)
        result = pumice.clean(source, folder := tmp_path / f"run-{name}")
        assert (folder / result.output_name).read_text() == source.read_text().replace("Lisobn", left)


def test_a_pattern_of_ones_own(save):
    source = save("# 12:00 [warn] disk low\nstray\n", "app.log")
    pattern = r"# (?<time>\S+) \[(?P<level>\w+)\] (?P<text>.*)"
    assert records(source, pattern=pattern) == [
        {"time": "12:00", "level": "warn", "text": "disk low"},
        {"unparsed": "stray"},
    ]
    for wrong, cause in ("(a", "not a regular"), ("a+", "named groups"), ("(?P<a>.)(?=b)", "look-around"):
        with pytest.raises(InputError, match=cause):
            records(source, pattern=wrong)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"a":' * 5000 + "1" + "}" * 5000, "200 levels"),
        ('[{"a":' + "[" * 5000 + "]" * 5000 + "}]", "200 levels"),
        ('[{"a":1},\n7,{"a":2}]', "from line 2"),
        ('[["a"],[1]]', "an object a row"),
        (json.dumps(dict.fromkeys(map(str, range(70_000)), 1)), "50,000 different keys"),
    ],
    ids=["objects", "arrays", "no object", "lists", "wide"],
)
def test_json_past_the_limits_is_refused(save, content, cause):
    with pytest.raises(InputError, match=cause):
        records(save(content, "input.json"))


def event_log(events):
    """A file of one chunk, laid out as libevtx documents the format. An event is (name, attributes, content)."""
    chunk = bytearray(512)

    def counted(word):
        return struct.pack("<H", len(word)) + word.encode("utf-16-le")

    def name(word):
        chunk.extend(struct.pack("<IIH", len(chunk) + 4, 0, 0) + counted(word) + b"\0\0")

    def sized(write, extra=0):
        chunk.extend(b"\0" * 4)
        start = len(chunk)
        write()
        chunk[start - 4 : start] = struct.pack("<I", len(chunk) - start + extra)

    def element(tag, attributes, content):
        def attribute():
            chunk.append(6)
            name(attributes[0])
            chunk.extend(b"\5\1" + counted(attributes[1]))

        def inside():
            name(tag)
            if attributes:
                sized(attribute)
            chunk.append(2)
            if isinstance(content, str):
                chunk.extend(b"\5\1" + counted(content))
            else:
                for inner in content:
                    element(*inner)
            chunk.append(4)

        chunk.extend((b"\x41" if attributes else b"\1") + b"\xff\xff")
        sized(inside)

    for number, event in enumerate(events, 1):
        start = len(chunk)
        chunk.extend(
            b"**\0\0" + struct.pack("<IQQ", 0, number, 132 * 10**15) + b"\x0f\1\1\0\x0c\1" + struct.pack("<I", number)
        )
        chunk.extend(struct.pack("<III", len(chunk) + 4, 0, number) + bytes(12))
        sized(lambda event=event: (chunk.extend(b"\x0f\1\1\0"), element(*event), chunk.append(0)))
        chunk.extend(bytes(5))
        chunk.extend(size := struct.pack("<I", len(chunk) + 4 - start))
        chunk[start + 4 : start + 8] = size
    chunk[:52] = b"ElfChnk\0" + struct.pack("<4Q3I", 1, len(events), 1, len(events), 128, start, len(chunk))
    header = b"ElfFile\0" + struct.pack("<3QI4H", 0, 0, len(events) + 1, 128, 1, 3, 4096, 1)
    return header.ljust(4096, b"\0") + chunk.ljust(65536, b"\0")


def test_a_windows_event_log(save, tmp_path):
    def event(number, qualifier, account):
        system, data = ("System", None, [("EventID", qualifier, number)]), [("Data", ("Name", "Account"), account)]
        return "Event", None, [system, ("EventData", None, data)]

    source = save(event_log([event("4624", None, "backup"), event("7036", ("Qualifiers", "1"), "guest")]), "a.evtx")
    assert records(source) == [
        {"System.EventID": "4624", "EventData.Account": "backup"},
        {"System.EventID": "7036", "System.EventID.Qualifiers": "1", "EventData.Account": "guest"},
    ]
    pumice.clean(source, tmp_path / "run")
    assert (tmp_path / "run" / "clean.evtx").read_bytes() == source.read_bytes()
    with pytest.raises(InputError, match="not a readable event log"):
        records(save(b"ElfFile\0\1", "cut.evtx"))


@pytest.mark.parametrize(
    ("text", "pattern"),
    [
        ("ERR who=é END x\n", r"(?i)err who=(?P<u>\w*) end (?P<m>.*)"),
        ("#Fields: date time u cs-b\n2024-01-01\t00:00:00\té\ta b\n", None),
    ],
)
def test_a_pattern_with_flags_and_a_log_with_other_separators_than_its_header_are_patched(save, text, pattern):
    source = save(text, "in.log")
    done = pumice.transform(source, "case u upper", source.with_name("out.log"), pattern=pattern)
    assert done.output.read_bytes() == text.replace("é", "É").encode()
