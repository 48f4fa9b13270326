import json
import shutil
from dataclasses import dataclass
from uuid import uuid4

import pytest

from fanboard.coordination import call_coordination
from fanboard.harness.capture import SuspectedSecret, capture_session
from fanboard.harness.checkpoints import Checkpoints
from fanboard.harness.connectors import HistoryPage, SessionSnapshot, Unsupported, load_connector
from fanboard_domain.arguments import MAX_BODY_BYTES
from fanboard_domain.errors import Unavailable
from fanboard_domain.ledger.records import ArtifactInput, SessionRef
from tests.fanboard.harness.ledgers import ledger_url, new_ledger
from tests.fanboard.harness.transcripts import codex, codex_meta, codex_says, write

__all__ = ["ledger_url", "new_ledger"]

THREAD = SessionRef(provider="codex", session_id="thread-1")
KILN = SessionRef(provider="kiln", session_id="k-1")


class Ledger:
    """A real ledger that remembers what it was sent, and can be made to go down."""

    def __init__(self, core):
        self.core = core
        self.sent = []
        self.down_after = None

    def __call__(self, envelope):
        if len(self.sent) == self.down_after:
            raise Unavailable("The database is down.")
        self.sent.append(envelope)
        return call_coordination(self.core, envelope)

    def artifacts(self):
        found, offset = [], 0
        while offset is not None:
            page = self.core.search_artifacts(offset=offset)
            found += [self.core.get_artifact(summary.id) for summary in page.items]
            offset = page.next_offset
        return found


@dataclass
class Kiln:
    """Another provider's connector, with only what the protocol requires."""

    session: object
    history: object

    def read_session(self, ref):
        return self.session

    def read_history(self, ref, cursor=None):
        return self.history


@pytest.fixture
def ledger(new_ledger):
    return Ledger(new_ledger(str(uuid4())))


@pytest.fixture
def rollout(tmp_path):
    return write(tmp_path / "rollout.jsonl", codex_meta(), codex_says("user", "One"))


@pytest.fixture
def capture(rollout, tmp_path):
    def run(ledger, **options):
        connector = load_connector("codex", text=True)
        [ref] = connector.find_sessions(str(rollout))
        checkpoints = Checkpoints(tmp_path / "checkpoints")
        return capture_session(ledger, connector, ref, text=True, checkpoints=checkpoints, **options)

    return run


def say(rollout, *texts):
    write(rollout, *(codex_says("assistant", text) for text in texts), mode="a")


def rename(rollout, title):
    write(rollout, codex("event_msg", {"type": "thread_name_updated", "thread_name": title}), mode="a")


def test_grown_transcript_sends_only_what_is_new(ledger, capture, rollout):
    assert capture(ledger).added == 1
    say(rollout, "Two")
    write(rollout, codex("event_msg", {"type": "task_complete"}), mode="a")
    ledger.sent.clear()

    report = capture(ledger)

    assert (report.added, report.state) == (1, "idle")
    assert "One" not in json.dumps(ledger.sent)
    assert [artifact.text for artifact in ledger.artifacts()] == ["One", "Two"]
    assert [seen.state for seen in ledger.core.get_session_history(THREAD).items] == ["unknown", "idle"]


def test_unchanged_transcript_costs_two_reads(ledger, capture, rollout):
    say(rollout, *map(str, range(30)))
    capture(ledger)
    ledger.sent.clear()
    assert capture(ledger).added == 0
    assert [envelope["operation"] for envelope in ledger.sent] == ["getArtifact", "getSession"]


def test_lost_checkpoint_still_adds_only_what_is_new(ledger, capture, rollout, tmp_path):
    capture(ledger)
    shutil.rmtree(tmp_path / "checkpoints")
    say(rollout, "Two")
    assert capture(ledger).added == 1
    assert len(ledger.artifacts()) == 2
    assert len(ledger.core.get_session_history(THREAD).items) == 1


def test_checkpoint_of_another_ledger_is_not_trusted(ledger, new_ledger, capture):
    capture(ledger)
    other = Ledger(new_ledger(str(uuid4())))
    assert capture(other).added == 1
    assert [artifact.text for artifact in other.artifacts()] == ["One"]


def test_checkpoint_that_cannot_be_saved_is_only_a_warning(ledger, capture, tmp_path):
    (tmp_path / "checkpoints").touch()
    report = capture(ledger)
    assert (report.added, report.error) == (1, None)
    assert "cannot be saved" in report.warnings[0]


def test_capture_cut_off_by_an_outage_goes_on_where_it_stopped(ledger, capture, rollout):
    say(rollout, *map(str, range(229)))
    ledger.down_after = 14  # Three calls, the first page's ten batches, and one of the second's.
    with pytest.raises(Unavailable):
        capture(ledger)
    ledger.down_after = None
    shares = []
    assert capture(ledger, on_progress=lambda report, share: shares.append(share)).added == 10
    assert [artifact.text for artifact in ledger.artifacts()] == ["One", *map(str, range(229))]
    assert shares == [1.0]


def test_title_follows_the_transcript_even_back_again(ledger, capture, rollout):
    for title in ["Orders", "Refunds", "Orders"]:
        rename(rollout, title)
        capture(ledger)
        assert ledger.core.get_session(THREAD).title == title


def test_message_too_big_for_a_request_is_stored_whole_in_parts(ledger, capture, rollout):
    long = "😀😀😀😀😀😀 " * 20_000
    say(rollout, long, "a\0b \ud83d", "😀" * 50_000, "😁" * 50_000)
    assert capture(ledger).error is None
    _, *parts, odd, _, _ = ledger.artifacts()
    assert "".join(part.text for part in parts) == long
    assert [(part.metadata["part"], part.text[-1]) for part in parts] == [(1, " "), (2, " "), (3, " ")]
    assert odd.text == "a\0b \ufffd"
    assert max(len(json.dumps(envelope)) for envelope in ledger.sent) < MAX_BODY_BYTES


def test_secrets_are_located_once_and_not_quoted(ledger, capture, rollout):
    say(rollout, "The key is SECRET")
    rename(rollout, "SECRET")
    report = capture(ledger, holds_secret=lambda text: "SECRET" in text)
    assert report.secrets == [SuspectedSecret(), SuspectedSecret("record-3", ledger.artifacts()[1].id)]
    assert capture(ledger, holds_secret=lambda text: "SECRET" in text).secrets == []


def test_secret_is_found_where_a_long_text_is_cut_for_scanning(ledger, capture, rollout):
    say(rollout, "x" * 63_997 + "SECRET" + "x" * 20_000)
    assert len(capture(ledger, holds_secret=lambda text: "SECRET" in text).secrets) == 1


def test_only_artifacts_that_the_ledger_lacked_count_as_added(ledger):
    notes = [
        ArtifactInput(session=KILN, native_id=name, kind="note", locator=None, text=text)
        for name, text in [("said", "Hello"), ("tool call", None)]
    ]
    kiln = Kiln(SessionSnapshot(ref=KILN), HistoryPage(artifacts=notes))
    assert [capture_session(ledger, kiln, KILN, text=text).added for text in (False, True)] == [2, 1]
    assert len(ledger.artifacts()) == 3


def test_text_is_dropped_by_default_whatever_the_connector_gives(ledger):
    notes = [
        ArtifactInput(session=KILN, native_id=name, kind="note", locator=locator, text="HIDDEN")
        for name, locator in [("huge", "x" * MAX_BODY_BYTES), ("small", None)]
    ]
    report = capture_session(ledger, Kiln(Unsupported("No sessions."), HistoryPage(artifacts=notes)), KILN)
    assert [(artifact.native_id, artifact.text) for artifact in ledger.artifacts()] == [("small", None)]
    assert report.warnings == ["No sessions.", "huge was skipped: its metadata is too large to send"]


def test_session_without_history_is_still_registered(ledger):
    kiln = Kiln(SessionSnapshot(ref=KILN, title="Firing"), Unsupported("No history."))
    assert capture_session(ledger, kiln, KILN).warnings == ["No history."]
    assert ledger.core.get_session(KILN).title == "Firing"


def test_session_that_cannot_be_read_is_not_registered(ledger, tmp_path, monkeypatch):
    monkeypatch.setenv("CODEX_HOME", str(tmp_path))
    assert "is not a file" in capture_session(ledger, load_connector("codex"), THREAD).error
    assert "cannot read a session of kiln" in capture_session(ledger, load_connector("codex"), KILN).error
    assert ledger.core.list_sessions().items == []
