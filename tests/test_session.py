"""The session behind the workbench: what it shows, what it saves, and that its recipe replays."""

import threading

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from test_clean import places

import pumice
from pumice import InputError
from pumice import session as s
from pumice.session import Choice, Filter, Session, View, tasks


@pytest.fixture
def start(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    opened = []

    def start(data, *more, **reading):
        opened.append(Session(data, *more, **reading))
        return opened[-1].wait()

    monkeypatch.setattr("pumice.session.session._PAUSE", 0)
    monkeypatch.setattr("pumice.session.session._QUIET", 0)
    yield start
    for each in opened:
        each.close()


@pytest.fixture
def towns(save):
    return save(pl.DataFrame(places([(3, "city", "birmxngham"), (60, "city", "hoover")])).write_csv())


def cells(session, **view):
    return [row["cells"] for row in s.page(session, View(**view), count=1000)["rows"]]


def marks(session):
    return {(row["at"], at): kind for row in s.page(session, count=1000)["rows"] for at, kind in row["marks"].items()}


def assert_replays(session, source, tmp_path):
    session.close()
    exported = s.export(session, "table", tmp_path / "exported")
    pumice.apply(session.folder.path, source, again := tmp_path / ("again" + exported.suffix))
    assert again.read_bytes() == exported.read_bytes() == next(session.folder.path.glob("clean.*")).read_bytes()
    pumice.restore(session.folder.path, tmp_path / "original", force=True)
    assert (tmp_path / "original").read_bytes() == source.read_bytes()


def test_looking_leaves_no_folder(start, towns, tmp_path):
    session = start(towns)
    assert s.cell(session, 3, "city")["finding"]["suggestion"] == "birmingham"
    session.close()
    assert list(tmp_path.iterdir()) == [towns]


@pytest.mark.parametrize("descending", [False, True])
def test_the_first_screens_and_the_rest_are_in_the_order_of_the_step_sort(start, descending):
    numbers = pl.DataFrame(
        {"n": [None if at % 7 == 0 else str(at * 37 % 101) for at in range(2500)], "at": range(2500)}
    )
    session, view = (
        start(numbers),
        View(sort="n", descending=descending, filters=[Filter(kind="values", column="n", values=["5"], negated=True)]),
    )
    shown = [row["at"] for first in (0, 1000, 2000) for row in s.page(session, view, first, 1000)["rows"]]
    ordered = pumice.transform(numbers, f"sort n descending={descending}").data
    assert shown == ordered.filter(pl.col("n").ne_missing("5"))["at"].to_list()


def test_each_bar_of_a_histogram_filters_to_its_count(start, orders):
    session = start(orders)
    bars = [
        (name, bar["ends"], bar["count"])
        for name in session.now.table.columns
        for bar in s.header(session, name)["bins"]
    ]
    assert len(bars) > 30
    for name, ends, count in bars:
        assert s.page(session, View(filters=[Filter(kind="range", column=name, values=ends)]))["total"] == count


def test_a_bar_filters_to_the_same_values_after_an_edit_has_moved_the_bars(start):
    session = start(pl.DataFrame({"n": [*map(str, range(100)), "9000", "9001"]}))
    top = Filter(kind="range", column="n", values=s.header(session, "n")["bins"][-1]["ends"])
    s.correct(session, 100, {"n": "90"})
    assert cells(session, filters=[top]) == [["9001"]]
    s.correct(session, 101, {"n": "91"})
    assert cells(session, filters=[top]) == []


def test_search_ignores_case_and_takes_no_pattern(start):
    session = start(pl.DataFrame({"a": ["Ärger", "a.c", "abc", None], "b": [1, 2, 3, 44]}))
    found = [[row[1] for row in cells(session, search=text)] for text in ("äR", "A.", "4", "ä.")]
    assert found == [["1"], ["2"], ["44"], []]


TEXTS = st.sampled_from(["", "a", "A b", 'q"', "1", "01", "1.0", "x\ny", "NA", "é"])
FILTERS = st.builds(
    Filter,
    kind=st.sampled_from(["values", "contains", "missing", "range"]),
    column=st.sampled_from(["a b", "*"]),
    values=st.lists(TEXTS, min_size=1, max_size=3),
    text=TEXTS.filter(bool),
    negated=st.booleans(),
)


@settings(max_examples=30)
@given(
    st.lists(st.tuples(TEXTS, TEXTS), min_size=3, max_size=9), st.lists(FILTERS, min_size=1, max_size=2), st.booleans()
)
def test_a_step_takes_exactly_the_rows_of_a_view(tmp_path_factory, rows, filters, keep):
    with Session(pl.DataFrame(rows, ["a b", "*"], orient="row"), tmp_path_factory.mktemp("run")) as session:
        every, view = cells(session.wait()), View(filters=filters)
        if shown := [row["at"] for row in s.page(session, view)["rows"]]:
            s.choose_rows(session, view, keep)
            assert cells(session) == [row for at, row in enumerate(every) if (at in shown) == keep]


def test_rows_are_chosen_by_a_condition_where_one_will_do(start, towns):
    s.choose_rows(
        session := start(towns), View(filters=[Filter(kind="values", column="city", values=["hoover", ""])]), False
    )
    assert s.step_at(session, 0) == {"step": "remove", "where": 'city in ("hoover") or city is empty'}


def test_decisions_are_steps_and_are_remembered(start, towns, tmp_path):
    session = start(towns)
    assert set(marks(session)) == {(3, 2), (60, 2)}
    s.decide(session, Choice(at=3), True)
    s.decide(session, Choice(at=60), False)
    assert marks(session) == marks(session.wait()) == {(3, 2): "changed"}
    assert "rows with" in s.cell(session, 3, "city")["changes"][0]["reason"]
    assert_replays(session, towns, tmp_path)
    assert marks(start(towns)) == {(3, 2): "changed"}
    assert pumice.clean(towns, previous=session.folder.path).findings.frame["row"].to_list() == [4]
    assert pl.read_csv(session.folder.path / "findings.csv").select("row", "kind", "status").rows() == [
        (4, "dependency", "applied")
    ]


def test_a_repair_whose_step_has_gone_is_not_made_again_next_month(start, towns):
    s.decide(session := start(towns), Choice(at=60), True)
    s.delete_step(session, 0)
    assert pl.read_parquet(session.folder.path / "decisions.parquet").is_empty()
    session.undo()
    assert pl.read_parquet(session.folder.path / "decisions.parquet").height == 1
    session.close()
    start(towns).undo()
    assert pl.read_parquet(session.folder.path / "decisions.parquet").is_empty()


def test_the_results_follow_a_recipe_edited_by_hand_and_new_reading_options(start, save, tmp_path):
    s.add_step(session := start(source := save("a,b\nx,1\ny,2\nz,3\n")), {"step": "case", "column": "a", "to": "upper"})
    session.close()
    recipe = session.folder.path / "recipe.yaml"
    recipe.write_text(recipe.read_text().replace("upper", "lower"))
    assert_replays(start(source), source, tmp_path / "edited")
    assert_replays(start(source, footer_rows=1), source, tmp_path / "reread")
    assert len(cells(start(source))) == 2


def test_a_group_that_has_changed_since_it_was_seen_is_not_decided(start, towns):
    seen = s.finding_groups(session := start(towns))["edition"]
    s.decide(session, Choice(at=60), False)
    with pytest.raises(InputError, match="just changed"):
        s.decide(session, Choice(), True, seen)


def test_labels_improve_the_suggestions(start):
    codes = [f"{'id:' * (at % 3 == 0)}{1000 + 7 * at}{' ok' * (at % 3 == 0)}" for at in range(90)]
    session = start(pl.DataFrame({"code": codes, "kind": ["a", "b"] * 45}))

    def right():
        found = session.wait().detected.found
        return found.filter(pl.col("suggestion") == (1000 + 7 * pl.col("at")).cast(pl.String)).height

    before = right()
    for at in 0, 3, 6:
        s.correct(session, at, {"code": str(1000 + 7 * at)})
    assert before < right() == 27


def test_history(start, save, tmp_path):
    session = start(source := save("name,town\n ann ,oslo\nbob,rome\n"))
    for step in (
        {"step": "trim", "column": "*"},
        {"step": "rename", "names": {"town": "city"}},
        {"step": "case", "column": "city", "to": "upper"},
    ):
        s.add_step(session, step)
    assert cells(session)[0] == ["ann", "OSLO"] and cells(session, step=1)[0] == ["ann", "oslo"]
    s.switch_step(session, 2, False)
    assert cells(session)[0] == ["ann", "oslo"] and "'city'" in s.overview(session)["table"]["history"][3]["error"]
    assert pumice.apply(session.folder.path, source).data.row(0) == ("ann", "oslo")
    session.undo()
    s.edit_step(session, 0, {"step": "case", "column": "name", "to": "upper"})
    s.switch_step(session, 1, False)
    s.delete_step(session, 3)
    session.undo()
    session.undo()
    session.redo()
    assert cells(session)[0] == [" ANN ", "OSLO"]
    assert_replays(session, source, tmp_path)
    again = start(session.folder.path)
    assert [each["is_on"] for each in s.overview(again)["table"]["history"]] == [True, False, True, True]
    again.undo()
    assert cells(again)[0] == [" ANN ", "oslo"]


def test_no_result_in_the_folder_is_ever_stale(start, towns, monkeypatch):
    s.decide(session := start(towns), Choice(at=3), True)
    assert (session.wait().folder.path / "clean.csv").exists()
    monkeypatch.setattr("pumice.session.session._QUIET", 60)
    s.remove_row(session, 0)
    assert not (session.folder.path / "clean.csv").exists()
    assert pumice.apply(session.folder.path, towns).data.height == session.now.table.height


def test_results_that_someone_may_have_edited_are_set_aside(start, towns, tmp_path):
    pumice.clean(towns, folder := tmp_path / "run")
    (folder / "clean.csv").write_text("my edits")
    session = start(folder)
    assert marks(session)[3, 2] == "changed" and "rows with" in s.cell(session, 3, "city")["changes"][0]["reason"]
    s.correct(session, 0, {"city": "york"})
    (session.wait().folder.path / "findings.csv").write_text("my review")
    s.correct(session, 1, {"city": "york"})
    assert (folder / "before-workbench" / "clean.csv").read_text() == "my edits"
    assert (folder / "before-workbench-2" / "findings.csv").read_text() == "my review"
    assert_replays(session, towns, tmp_path)


def test_the_columns_that_clean_protected_stay_so(start, towns, tmp_path):
    pumice.clean(towns, folder := tmp_path / "run", protect="city")
    session = start(folder)
    before = session.now.table.collect()["city"]
    assert s.finding_groups(session)["safe"] == 0 and s.cell(session, 3, "city")["finding"]
    for action in (
        lambda: s.decide(session, Choice(at=3), True),
        lambda: s.correct(session, 0, {"city": "york"}),
        lambda: s.add_step(session, {"step": "case", "column": "*", "to": "upper"}),
        lambda: s.add_step(session, {"step": "drop", "columns": ["city"]}),
        lambda: s.add_step(session, {"step": "view", "sql": "SELECT upper(city) AS city FROM t"}),
    ):
        with pytest.raises(InputError, match="city is protected"):
            action()
    s.add_step(session, {"step": "copy", "source": "city", "into": "town"})
    s.remove_redundant(session, ["city", "town"])
    s.merge_duplicates(session, only_confirmed=True)
    s.remove_row(session, 0)
    with pytest.raises(InputError, match="city is protected"):
        s.edit_step(session, 0, {"step": "case", "column": "city", "to": "upper"})
    assert session.now.table.collect()["city"].equals(before[1:])


def test_two_sessions_do_not_overwrite_each_other(start, towns):
    one, other = start(towns), start(towns)
    s.remove_row(one, 0)
    with pytest.raises(InputError, match="Another program"):
        s.remove_row(other, 1)
    assert other.now.work.entries == ()


def test_another_file_of_the_same_name_gets_a_folder_of_its_own(start, save):
    s.remove_row(start(save("a\n1\n2\n")), 0)
    assert start(save("a\n3\n4\n")).folder.path.name == "input-clean-2"
    assert "other data" in s.overview(start("input.csv", "input-clean"))["tasks"]["reading"]["error"]


def test_the_reading_can_be_corrected_and_that_undone(start, save, tmp_path):
    s.read_as(session := start(source := save("a;b\n1;2\n3;4\n")), {"header_rows": "0"})
    assert len(cells(session)) == 3
    assert_replays(session, source, tmp_path)
    session.undo()
    assert len(cells(session)) == 2


@pytest.mark.parametrize(
    "step",
    [
        {"step": "append", "file": "input.csv"},
        {"step": "pseudonymize", "columns": "city", "key_file": "key"},
        {"step": "view", "sql": "SELECT * FROM read_csv('input.csv')"},
    ],
)
def test_no_step_reaches_another_file(start, towns, tmp_path, step):
    for function in s.preview, s.add_step:
        with pytest.raises(InputError):
            function(start(towns), step)
    assert list(tmp_path.iterdir()) == [towns]


def test_rules(start, towns):
    session = start(towns)
    with pytest.raises(InputError, match="another file"):
        s.decide_rule(session, 'city in table "input.csv" (city)', True)
    s.decide_rule(session, 'never a.id = "7"', True)
    assert (
        s.approved_rules(session)[0]["rows"]
        == len(cells(session, filters=[Filter(kind="rule", text='never a.id = "7"')]))
        == 1
    )
    assert "rule" in session.wait().detected.found["kind"]
    assert not pumice.check(towns, session.folder.path / "approved.rules").passed


def test_an_edit_hits_one_of_the_rows_that_were_made_from_one(start, save, tmp_path):
    s.add_step(session := start(source := save("id,x,y\n1,a,a\n2,a,b\n")), {"step": "fold", "columns": ["x", "y"]})
    s.correct(session, 1, {"value": "z"})
    assert [row[2] for row in cells(session)] == ["a", "z", "a", "b"]
    assert_replays(session, source, tmp_path)


def test_a_typed_column_takes_what_a_person_types_or_says_why_not(start):
    s.correct(session := start(pl.DataFrame({"n": [1.5, 2.5, 2.5]})), 1, {"n": "71"}, everywhere=True)
    assert session.now.table.collect()["n"].to_list() == [1.5, 71, 71]
    with pytest.raises(InputError, match="Float64"):
        s.correct(session, 0, {"n": "tea"})


@pytest.mark.parametrize("only_confirmed", [False, True])
def test_answers_bind_the_merge_and_its_replay(start, save, tmp_path, only_confirmed):
    session = start(
        source := save("firm\nAcme Tools Ltd\nBorax Works\nACME Tools Limited\nZeta\nOmega Mills\nOmega Mills\n")
    )
    s.answer_pairs(session, [(0, 2)], False)
    s.answer_pairs(session, [(3, 1)], True)
    s.duplicates(session)
    assert [each["places"] for each in s.duplicates(session.wait())["clusters"]] == [[1, 3], [4, 5]]
    s.merge_duplicates(session, only_confirmed)
    assert len(cells(session)) == 4 + only_confirmed
    assert_replays(session, source, tmp_path)


def test_a_cancelled_search_ends_and_can_be_started_again(start, towns, monkeypatch):
    session, begun = start(towns), threading.Event()

    def endless(*_, **__):
        while True:
            begun.set()
            tasks.progress("Looking", 0.5)

    with monkeypatch.context() as patch:
        patch.setattr("pumice.session.session.detections", endless)
        s.detect(session)
        begun.wait()
        s.cancel(session, "findings")
        assert s.overview(session.wait())["tasks"]["findings"]["state"] == "cancelled"
    s.detect(session)
    assert s.overview(session.wait())["tasks"]["findings"]["state"] == "done"


def test_a_table_on_disk_shows_the_same(start, orders, monkeypatch):
    view = {"sort": "city", "search": "a"}
    expected = cells(start(orders), **view)
    monkeypatch.setattr("pumice.session.session._MEMORY", 0)
    assert cells(start(orders), **view) == expected


def test_the_work_goes_on_when_the_input_is_saved_over(start, save, tmp_path):
    s.correct(session := start(save("a;b\r\n1;2\r\n")), 0, {"b": "3"})
    session.wait()
    save("quite another file")
    assert s.export(session, "table", tmp_path / "out").read_bytes() == b"a;b\r\n1;3\r\n"


def test_the_first_rows_of_a_stream_show_before_its_end(start):
    seen = threading.Event()

    def blocks():
        yield b"a,b\n" + b"10,20\n" * 200_000 + b"3"
        assert seen.wait(60)
        yield b"0,40\n"

    with Session(s.Arriving("C:\\data\\long.csv", blocks())) as session:
        while not session.state:
            seen.wait(0.01)
        assert cells(session)[0] == ["10", "20"] and not s.overview(session)["table"]["is_whole"]
        seen.set()
        assert s.page(session.wait(), start=200_000)["rows"][0]["cells"] == ["30", "40"] and session.name == "long.csv"


def test_mending_one_side_of_a_contradiction_withdraws_the_other_at_once(start, monkeypatch):
    session = start(pl.DataFrame(places([(3, "city", "dothan")])))
    assert marks(session) == {(3, 1): "suggested", (3, 2): "suggested"}
    monkeypatch.setattr("pumice.session.session._PAUSE", 60)
    s.decide(session, Choice(at=3, column="city"), True)
    assert marks(session) == {(3, 2): "changed"}
