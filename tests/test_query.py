"""What `query` takes and tells. Its answers are tested with the archive."""

import json

import pytest

import pumice


@pytest.fixture(params=["fw.csv", "fw.parquet", "archive"])
def log(request, save, tmp_path):
    rows = [[f"2024-05-01 10:00:0{n}", f"10.0.0.{n}", "deny"] for n in range(6)]
    source = save([["time", "srcip", "action"], *rows], "fw.csv")
    if request.param == "fw.parquet":
        pumice.slim(source, tmp_path / "fw.parquet")
    elif request.param == "archive":
        pumice.ingest(source, tmp_path / "archive", quiet_for=0)
    return tmp_path / request.param


def test_a_wrong_column_is_met_with_the_right_one(log):
    with pytest.raises(pumice.InputError, match="Did you mean 'srcip'"):
        pumice.query(log, "select src_ip from t")


def test_sql_is_text_or_a_file(command, orders, save):
    sql = "-- as in count.sql\nselect count(*) as n from t -- count.sql"
    for given in sql, save(sql.encode("utf-16"), "my count.sql"):
        assert json.loads(command("query", "--json", orders, "--", given).stdout)["data"] == [{"n": 181}]


def test_what_was_left_out_of_the_table_is_told(command, save):
    source = save("Sales in May\n\nshop,sold,kept\na,1,2\nb,2,3\n")
    assert "above the table" in command("query", source, "select sum(sold) from t").stderr


def test_wide_rows_are_shown_with_their_cells_whole(command, save):
    source = save([[f"field_{n}" for n in range(20)], *[[f"198.51.100.{n}" for n in range(20)]] * 9])
    shown = command("query", source, "select * from t").stdout
    assert shown.count("198.51.100.19") == 5
    assert "9 rows. To get them all" in shown


def test_a_columns_name_cannot_drive_the_terminal(command, save):
    assert "[/b]\\x1b[2J" in command("query", save("[/b]\x1b[2J,n\nx,1\n"), "select * from t").stdout


@pytest.mark.parametrize("log", ["archive"], indirect=True)
def test_another_command_says_how_to_read_an_archive(log):
    with pytest.raises(pumice.InputError, match="pumice query"):
        pumice.profile(log)


@pytest.mark.parametrize("log", ["fw.csv", "fw.parquet"], indirect=True)
def test_other_jobs_say_that_they_read_only_the_stored_columns(log, tmp_path):
    source = tmp_path / "fw.csv"
    results = (
        pumice.convert(log, tmp_path / "out.csv"),
        pumice.profile(log),
        pumice.slim(log),
        pumice.fields(source, log),
        pumice.transform(source, {"step": "append", "file": log}),
    )
    assert [sum("pumice query" in note for note in each.notes) for each in results] == [log != source] * 5


@pytest.mark.parametrize("log", ["archive"], indirect=True)
def test_the_end_of_time_may_have_an_offset(log):
    assert pumice.query(log, "select count(*) from t where event_time < '9999-12-31T23:59:59-05:00'").data.item() == 6


def test_a_name_with_no_room_for_a_restore_file_is_not_slimmed(save):
    assert pumice.query(save("n\n1\n", "x" * 250 + ".csv"), "select n from t").rows == 1
