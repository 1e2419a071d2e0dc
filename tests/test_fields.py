"""Matching a report's columns to a log's fields. The cases and their answers are model-labelled."""

import json

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pumice
from pumice.matching.fellegi_sunter import UNKNOWN, Comparison, Model, fit
from pumice.matching.fields import match_fields
from pumice.matching.vocabulary import CONCEPTS, KINSHIP, MEANINGS

# A log's fields, then `report column=field`, with nothing after the sign where the log has no such field.
CASES = {
    "Palo Alto to ASIM": (
        """Receive Time, Serial Number, Type, Generated Time, Source Address, Destination Address, NAT Source IP,
        NAT Destination IP, Rule Name, Source User, Destination User, Application, Source Zone, Destination Zone,
        Inbound Interface, Outbound Interface, Log Action, Session ID, Repeat Count, Source Port, Destination Port,
        NAT Source Port, NAT Destination Port, Flags, Protocol, Action, Bytes, Bytes Sent, Bytes Received, Packets,
        Start Time, Elapsed Time, Category, Source Country, Destination Country, Packets Sent, Packets Received""",
        """TimeGenerated=Generated Time, EventStartTime=Start Time, SrcIpAddr=Source Address,
        DstIpAddr=Destination Address, SrcNatIpAddr=NAT Source IP, DstNatPortNumber=NAT Destination Port,
        SrcPortNumber=Source Port, NetworkRuleName=Rule Name, SrcUsername=Source User,
        NetworkApplicationProtocol=Application, NetworkProtocol=Protocol, DvcInboundInterface=Inbound Interface,
        NetworkSessionId=Session ID, EventCount=Repeat Count, DvcAction=Action, NetworkBytes=Bytes,
        SrcBytes=Bytes Sent, DstPackets=Packets Received, NetworkDuration=Elapsed Time, SrcGeoCountry=Source Country,
        SrcMacAddr=, DstGeoCity=""",
    ),
    "IIS to plain headers": (
        """date, time, s-sitename, s-computername, s-ip, cs-method, cs-uri-stem, cs-uri-query, s-port, cs-username,
        c-ip, cs-version, cs(User-Agent), cs(Cookie), cs(Referer), sc-status, sc-bytes, cs-bytes, time-taken""",
        """Client IP=c-ip, Server Port=s-port, HTTP Method=cs-method, URL Path=cs-uri-stem, Query String=cs-uri-query,
        User=cs-username, User Agent=cs(User-Agent), Referrer=cs(Referer), Status Code=sc-status,
        Response Size=sc-bytes, Duration (ms)=time-taken, Source Country=, Attack Name=""",
    ),
    "Defender to ECS": (
        """Timestamp, DeviceId, DeviceName, ActionType, FileName, FolderPath, SHA1, SHA256, MD5, FileSize, ProcessId,
        ProcessCommandLine, ProcessCreationTime, AccountDomain, AccountName, AccountSid, LogonId, ReportId,
        InitiatingProcessAccountName, InitiatingProcessSHA1, InitiatingProcessId, InitiatingProcessCommandLine""",
        """@timestamp=Timestamp, host.id=DeviceId, host.name=DeviceName, event.action=ActionType,
        process.name=FileName, process.executable=FolderPath, process.hash.sha1=SHA1, process.pid=ProcessId,
        process.command_line=ProcessCommandLine, process.start=ProcessCreationTime, user.name=AccountName,
        user.domain=AccountDomain, user.id=AccountSid, process.parent.pid=InitiatingProcessId,
        process.parent.command_line=InitiatingProcessCommandLine, source.ip=, url.full=""",
    ),
}


def header(*names):
    return pl.DataFrame(schema=names)


@pytest.mark.parametrize(("log", "answers"), CASES.values(), ids=CASES)
def test_names_alone(log, answers):
    truth = dict(answer.strip().split("=") for answer in answers.split(","))
    names = [name.strip() for name in log.split(",")]
    found = match_fields(header(*truth), header(*names))
    right = sum(field.log == truth[field.report] for field in found)
    assert 2 * right / (sum(bool(field.log) for field in found) + sum(map(bool, truth.values()))) >= 0.85
    sure = [field for field in found if field.decision == "match"]
    assert len(sure) >= 3
    assert [field.log for field in sure] == [truth[field.report] for field in sure]
    backwards = match_fields(header(*truth), header(*reversed(names)))
    assert [field.probability for field in backwards] == [field.probability for field in found]


def test_a_fields_own_name_beats_its_synonyms():
    log = header("EventID", "EventRecordID", "ProcessId", "ProcessGuid", "LogonId", "LogonGuid", "Task")
    found = match_fields(header("EventRecordID", "process_guid", "Logon ID"), log)
    assert [field.log for field in found if field.decision == "match"] == ["EventRecordID", "ProcessGuid", "LogonId"]


@pytest.mark.parametrize(
    ("column", "field"),
    [("Source IP", "dst_ip"), ("Source Country", "src_ip"), ("process.parent.pid", "pid"), ("src_nat_port", "sport")],
)
def test_a_near_name_is_not_taken(column, field):
    assert match_fields(header(column), header(field, "time", "action", "rule"))[0].decision == "none"


def test_equal_candidates_are_all_named():
    (found,) = match_fields(header("Port"), header("src_port", "dst_port", "action"))
    assert (found.decision, found.log, found.others) == ("possible", "src_port", ("dst_port",))


def test_error_levels_move_the_decision():
    tables = header("Port"), header("src_port", "action")
    assert match_fields(*tables, false_match=0.001)[0].decision == "possible"
    assert match_fields(*tables, false_match=0.3)[0].decision == "match"
    unlikely = header("Source Country"), header("src_ip", "action")
    assert [match_fields(*unlikely, false_miss=level)[0].decision for level in (0.001, 0.5)] == ["possible", "none"]
    with pytest.raises(pumice.InputError, match="--false-miss"):
        match_fields(*tables, false_miss=float("nan"))


def test_values_decide_where_names_cannot():
    rows = range(200)
    log = pl.DataFrame(
        {
            "column_1": [f"10.0.0.{n}" for n in rows],
            "column_2": [f"192.0.2.{n}" for n in rows],
            "column_3": [str(40_000 + n) for n in rows],
            "column_4": [str(n % 5) for n in rows],
        }
    )
    report = pl.DataFrame(
        {
            "Angreifer": log["column_2"][:20],
            "Source Port": [40_000.0 + n for n in range(20)],
            "Rang": [n % 5 for n in range(20)],
        }
    )
    found = match_fields(report, log)
    assert [(field.log, field.decision) for field in found[:2]] == [("column_2", "match"), ("column_3", "match")]
    assert found[2].decision != "match"  # small numbers agree by chance


@given(*[st.lists(st.text(min_size=1, max_size=12) | st.sampled_from(sorted(MEANINGS)), max_size=4, unique=True)] * 2)
def test_any_names_get_an_answer(report, log):
    found = match_fields(header(*report), header(*log))
    assert [field.report for field in found] == report
    assert all(0 <= field.probability <= 1 and (field.log in log) == (field.decision != "none") for field in found)


def test_kinship_names_only_concepts():
    assert {concept for pair in KINSHIP for concept in pair} <= CONCEPTS


def test_em_recovers_m_and_u():
    random = np.random.default_rng(0)
    true = random.random(50_000) < 0.1
    rates = [(0.95, 0.1), (0.8, 0.02), (0.9, 0.3), (0.7, 0.05)]
    vectors = [(random.random(len(true)) < np.where(true, m, u)).astype(np.int8) for m, u in rates]
    vectors[0][::3] = UNKNOWN
    model = fit(Model((Comparison((0.4, 0.6), (0.6, 0.4)),) * 4, 0.3), vectors)
    assert np.allclose([(each.m[1], each.u[1]) for each in model.comparisons], rates, atol=0.02)
    assert model.share == pytest.approx(0.1, abs=0.01)


def test_ordered_levels_are_pooled():
    assert Comparison((0.1, 0.6, 0.3), (0.7, 0.1, 0.2), ordered=True).ratios() == pytest.approx([1 / 7, 3, 3])


def test_command(save, command):
    report = save("Source Address,Cipher\n", "report.csv")
    log = save("src;dst;act\n10.0.0.1;10.0.0.2;deny\n", "log.csv")
    answer = json.loads(command("fields", report, log, "--separator", ";", "--false-miss", 0.25, "--json").stdout)
    assert [(field["log"], field["decision"]) for field in answer["fields"]] == [("src", "match"), (None, "none")]
    assert list(answer["fields"][0]) == ["report", "log", "decision", "probability", "others"]
    assert "5%" in answer["notes"][-1] and "25%" in answer["notes"][-1]


def test_only_the_start_of_a_long_log_is_read(save):
    result = pumice.fields(header("Source Port"), save("spt,dpt\n" + "1024,443\n" * 30_000))
    assert result.fields[0].log == "spt"
    assert "20,000 rows" in result.notes[0]


def test_an_empty_file_is_refused(save):
    with pytest.raises(pumice.InputError):
        pumice.fields(save(""), header("src"))
