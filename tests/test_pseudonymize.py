"""pseudonymize: no value is left, and the stand-ins are consistent."""

import json
import re
import unicodedata
from datetime import date
from ipaddress import ip_address
from itertools import combinations

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pumice
from pumice.values.pseudonyms import occurrences, stand_ins
from pumice.values.pseudonyms.addresses import address_stand_ins
from pumice.values.pseudonyms.keys import Key
from pumice.values.pseudonyms.search import replacements

SECRET = "a key that is only for these tests"
KEY = Key(SECRET.encode())


@pytest.fixture
def key(save):
    (path := save(SECRET + "\n", "team.key")).chmod(0o600)
    return path


def masked(text):
    return re.sub(stand_ins.STAND_IN, "#", text)


def hidden(values, text):
    sought = stand_ins.StandIns.of(pl.Series(values), KEY).sought
    return dict(replacements(pl.Series([text]), sought).rows()).get(text, text)


@pytest.mark.parametrize(
    ("values", "text", "expected"),
    [
        (["wardog"], r"C:\Users\WarDog\a, oldWARDOG2", r"C:\Users\#\a, old#2"),
        ([r"CORP\wardog"], "wardog of corp", "# of #"),
        (["wardog@corp.example"], "Wardog at CORP.example, wardog%40corp.example", "# at #, #%40#"),
        ([r"C:\Users\wardog"], r"users like wardog, C:\Windows", r"users like #, C:\Windows"),
        (["Ann Ross <aross@corp.example>; bobby"], "aross@corp.example, Ross, Bobby", "#@#, #, #"),
        (["HOST5$"], "on host5", "on #"),
        (["host5.corp.example"], "on HOST5", "on #"),
        (["Mary Ross"], "Dear Mary, Mrs ROSS, across Mary%20Ross", "Dear #, Mrs #, across #"),
        (["anna", "annabel"], "Annabel and Anna", "# and #"),
        (["abcde", "cdefg"], "abcdefg", "##"),
        (["éaébé", "aéb", "bécd"], "王 éaébécd 王 aéb", "王 ## 王 #"),
        (["al"], r"Al is also al_2 and \tal", r"# is also #_2 and \t#"),
        (["Jürgen"], "é JÜRGEN é " + unicodedata.normalize("NFD", "jürgen é"), "é # é # e\u0301"),
        (["Jürgen"], r"J\u00fcrgen J%C3%9CRGEN", "# #"),
        (["Strauß"], r"ß STRAUSS ẞ strauß Strau\u00df!", "ß # ẞ # #!"),
        (["ilker", "ΟΔΟΣ", "王伟"], "İLKER οδος 是王伟的", "# # 是#的"),
        (["100234"], "id100234 1002345 9100234", "id# 1002345 9100234"),
        (["7", "2024", "x"], "x 7 2024-01-07", "x 7 2024-01-07"),
        (["-", "N/A", "null", " "], "a - n/a null", "a - n/a null"),
        (["Nat"], "by nat", "by #"),
        (['["wardog", {"id": 100234}]'], "wardog id 100234", "# id #"),
        (["10.0.0.1"], "10.0.0.15 110.0.0.1", "10.0.0.15 110.0.0.1"),
        (["wardog"], f"--key '{SECRET}'", "--key '#'"),
    ],
)
def test_what_is_replaced(values, text, expected):
    assert masked(hidden(values, text)) == expected


@given(st.lists(st.text("aßİé王 -", max_size=4), min_size=2, max_size=5), st.sampled_from(["Müßig", "MÜSSIG"]))
def test_the_text_around_a_value_keeps_its_bytes(gaps, name):
    assert masked(hidden(["müßig"], name.join(gaps))) == "#".join(gaps)


@pytest.mark.parametrize("first", ["10.1.2.3", "2001:db8::1"])
@given(st.lists(st.tuples(st.integers(0, 2**128 - 1), st.integers(1, 128)), max_size=5, min_size=1))
def test_addresses_share_as_many_bits_as_before(first, flips):
    base = ip_address(first)
    addresses = [base, *(type(base)(int(base) ^ bits % 2 ** min(width, base.max_prefixlen)) for bits, width in flips)]
    new = dict(address_stand_ins(pl.Series(list(map(str, addresses))), KEY).rows())
    for a, b in combinations(addresses, 2):
        after = int(ip_address(new[str(a)])) ^ int(ip_address(new[str(b)]))
        assert after.bit_length() == (int(a) ^ int(b)).bit_length()


def test_a_mapped_address_in_hexadecimal_is_sought_in_each_spelling(key):
    spellings = ["::ffff:a01:203", "0:0:0:0:0:ffff:a01:203", "0000:0000:0000:0000:0000:ffff:0a01:0203"]
    for written in spellings:
        frame = pl.DataFrame({"ip": written, "text": spellings})
        hidden = pumice.pseudonymize(frame, columns="ip", key_file=key).data
        assert hidden["text"].to_list() == hidden["ip"].to_list() != frame["ip"].to_list()


def test_an_address_has_one_stand_in_however_it_is_written(key):
    frame = pl.DataFrame(
        {
            "ip": ["10.1.2.3", "10.1.2.3:443", "::ffff:10.1.2.3", "2001:DB8::1", "[2001:db8:0::1]:80"],
            "text": ["to 10.1.2.3.", "10.1.2.3/32", "", "2001:db8:0:0:0:0:0:1", ip_address("2001:db8::1").exploded],
        }
    )
    result = pumice.pseudonymize(frame, columns="ip", key_file=key)
    four, six = result.data["ip"].gather([0, 3])
    assert (ip_address(four).version, ip_address(six).version) == (4, 6)
    assert not {four, six} & {"10.1.2.3", "2001:db8::1"}
    assert result.data["ip"].to_list() == [four, f"{four}:443", f"::ffff:{four}", six, f"[{six}]:80"]
    assert result.data["text"].to_list() == [f"to {four}.", f"{four}/32", "", six, six]
    assert result.personal == {}


def test_stand_ins_depend_on_the_key_and_the_value_alone(key, save):
    def first(users, key_file):
        return pumice.pseudonymize(pl.DataFrame({"u": users}), columns="u", key_file=key_file).data["u"][0]

    name = first(["wardog"], key)
    assert name == "pxcqsmdfpcqvhdjbsj"  # extracts that were shared rely on it
    assert first(["WARDOG", "other"], key) == name != first(["wardog"], save(SECRET + "!", "other.key"))
    assert first([r"CORP\Wardog"], key).endswith("\\" + name)
    assert hidden(["10.1.2.3"], "10.1.2.3") == "133.183.108.33"


def test_a_value_that_is_not_split_is_still_hidden(key):
    frame = pl.DataFrame({"u": ["12/05/1980", '["CORP/wardog"]', "[x] wardog@corp"]})
    assert list(map(masked, pumice.pseudonymize(frame, columns="u", key_file=key).data["u"])) == ["#"] * 3


def test_typed_and_nested_columns(key, engine):
    rows = 150
    frame = pl.DataFrame(
        {
            "id": range(100_000, 100_000 + rows),
            "user": pl.Series(["wardog"] * rows, dtype=pl.Categorical),
            "boss": [1] * (rows - 1) + [100_000],
            "day": [date(2024, 1, 1)] * rows,
            "tags": [["by WARDOG"]] * rows,
            "raw": [b"wardog"] * (rows - 1) + [b"\xff"],
            "^role$": pl.Series(["guest"] * rows, dtype=pl.Enum(["guest", "wardog"])),
            "Wardog seen": [True] * rows,
        }
    )
    data = pumice.pseudonymize(frame, columns=["id", "user"], key_file=key, engine=engine).data
    assert "wardog" not in f"{data.schema}{data.rows()}".lower()
    assert (data["boss"][0], data["boss"][-1], data["id"].n_unique()) == ("1", data["id"][0], rows)
    assert data["day"].equals(frame["day"])
    assert masked(data.columns[-1]) == "# seen"


def test_json_stays_json(key, save, tmp_path):
    record = {"user": "wardog", "id": 100234, "n": 3, "to": ["Wardog"], "ids": [100234], "by": {"wardog": 1}}
    source = save(json.dumps(record) + "\n", "log.jsonl")
    pumice.pseudonymize(source, out := tmp_path / "out.jsonl", columns="user,id", key_file=key)
    assert json.loads(masked(out.read_text())) == {"user": "#", "id": "#", "n": 3, "to": ["#"], "ids": "[#]", "by.#": 1}


def test_the_step_writes_afresh_and_its_recipe_holds_no_secret(key, save, tmp_path):
    source = save("Logins of wardog\n\nuser,note,n\nwardog,by Wardog,1\nmallory,none,2\n")
    out, recipe = tmp_path / "out.csv", tmp_path / "recipe.yaml"
    pumice.transform(source, f"pseudonymize user key_file={key}", out, recipe=recipe, skip_lines=2)
    assert masked(out.read_text()) == "user,note,n\n#,by #,1\n#,none,2\n"
    assert not re.search(f"wardog|{SECRET}", recipe.read_text())
    assert pumice.apply(recipe, source).data.write_csv() == out.read_text()


def test_the_command_makes_a_private_key_once_and_names_personal_columns(command, save, tmp_path):
    source = save("user,peer,LastName,size\nwardog,10.0.0.1,Ross,1\n7,10.0.0.2,Lee,2\n")
    words = "pseudonymize", source, "--columns", "user", "--key-file", "new.key", "-o"
    first, secret = command(*words, "a.csv"), (tmp_path / "new.key").read_text().strip()
    second = command(*words, "b.csv", "--json")
    assert "Made a new key" in first.output and "Made a new key" not in second.output
    assert "only in the chosen columns: 1 value" in first.output
    assert (tmp_path / "new.key").stat().st_mode & 0o777 == 0o600
    assert (tmp_path / "a.csv").read_text() == (tmp_path / "b.csv").read_text()
    assert json.loads(second.output)["personal"] == {"peer": "holds IP addresses", "LastName": "its name"}
    assert not re.search(f"wardog|{secret}", first.output + second.output)


@pytest.mark.parametrize(
    ("columns", "key_name", "output", "message"),
    [
        ("", "new.key", "out.csv", "names no column"),
        ([], "new.key", "out.csv", "names no column"),
        ("usr", "new.key", "out.csv", "Did you mean 'user'"),
        ("user", "weak.key", "out.csv", "too easy to guess"),
        ("user", ".", "out.csv", "not a key file"),
        ("user", "input.csv", "out.csv", "is an input"),
        ("user", "out.csv", "out.csv", "is the key file"),
        ("user", "new.key", "input.csv", "is the input"),
    ],
)
def test_a_wrong_call_writes_nothing(save, tmp_path, columns, key_name, output, message):
    source, weak = save("user,n\nwardog,1\n"), save("hunter2", "weak.key")
    with pytest.raises(pumice.InputError, match=message):
        pumice.pseudonymize(source, tmp_path / output, columns=columns, key_file=tmp_path / key_name)
    assert set(tmp_path.iterdir()) == {source, weak}
    assert weak.read_text() == "hunter2"


def test_stand_ins_that_collide_are_refused(key, monkeypatch):
    monkeypatch.setattr(stand_ins, "_BYTES", 1)
    with pytest.raises(pumice.PumiceError, match="one stand-in"):
        pumice.pseudonymize(pl.DataFrame({"id": range(300)}), columns="id", key_file=key)


@pytest.mark.parametrize("users", [[], [None], ["-"]])
def test_nothing_to_hide(key, users):
    frame = pl.DataFrame({"user": users, "note": users}, {"user": pl.String, "note": pl.String})
    assert pumice.pseudonymize(frame, columns="user", key_file=key).data.equals(frame)


@pytest.mark.parametrize("most_bytes", [-1, 1000], ids=["hashes", "automaton"])
@given(
    st.lists(st.text("ab\0é字", max_size=12), min_size=1),
    st.sets(st.text("ab\0é字", min_size=1, max_size=4), min_size=1),
)
def test_each_search_finds_what_brute_force_does(most_bytes, cells, wanted):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(occurrences, "_MOST_AUTOMATON_BYTES", most_bytes)
        found = occurrences.occurrences(pl.Series(cells), pl.Series(list(wanted)))
    assert sorted(found.select("cell", "start", "end", "text").rows()) == sorted(
        (at, start, start + len(text), text)
        for at, cell in enumerate(cells)
        for start in range(len(cell))
        for text in wanted
        if cell.startswith(text, start)
    )


def test_a_dotted_capital_i_is_found_when_it_is_decomposed(key):
    frame = pl.DataFrame({"user": "İlker", "note": ["by I\u0307lker, I\u0307LKER.", "by ilker, İLKER."]})
    hidden = pumice.pseudonymize(frame, columns="user", key_file=key).data
    assert hidden["note"].to_list() == ["by {0}, {0}.".format(hidden["user"][0])] * 2
