import json
import shutil
import sqlite3
from contextlib import closing

import pytest

from tests.ledger.recordings import replay
from tests.ledger.stories import artifact, ref


@pytest.fixture
def trestle_file(shared, tmp_path):
    """A copy of a recorded database, changed by some SQL."""

    def copy(name, sql=""):
        path = shutil.copyfile(shared("trestle") / f"{name}.sqlite", tmp_path / f"{name} #1?é%20.sqlite")
        with closing(sqlite3.connect(path)) as database:
            database.executescript(sql)
        return path

    return copy


def everything(ledger):
    sessions, units = ledger.every("listSessions"), ledger.every("listUnits")
    return [
        sessions,
        units,
        ledger.every("searchArtifacts"),
        [ledger.every("getSessionHistory", ref=session["ref"]) for session in sessions],
        [ledger.every("getUnitHistory", id=unit["id"]) for unit in units],
        [ledger.every("listBookmarks", unitId=unit["id"]) for unit in units],
    ]


@pytest.mark.parametrize(
    ("name", "recording", "steps"),
    [("legacy", "legacy", 25), ("legacy", "legacy-writes", 7), ("v1", "v1", 24), ("v1", "v1-retries", 11)],
)
def test_imported_file_answers_as_trestle_did(cli, ledger, trestle_file, shared, name, recording, steps):
    assert cli("import", "trestle", trestle_file(name)).exit_code == 0
    assert replay(shared("trestle") / f"{recording}.jsonl", ledger.send, ledger.actor) == steps


@pytest.mark.parametrize("name", ["legacy", "v1"])
def test_importing_again_changes_nothing_even_after_more_work(cli, ledger, trestle_file, name):
    path = trestle_file(name)
    first = json.loads(cli("import", "trestle", path, "--json").stdout)
    unit = ledger.every("listUnits")[0]
    ledger.register("newcomer")
    ledger("registerSession", ref=unit["lead"], title="Renamed")
    ledger("observeSession", session=unit["lead"], state="idle", observedAt="2040-01-01T00:00Z")
    bookmark = ledger.pin(unit["id"], ledger.index("newcomer"))
    ledger(
        "handoffLead",
        id=unit["id"],
        expectedRevision=unit["revision"],
        newLead=ref("newcomer"),
        bookmarkId=bookmark,
    )
    before = everything(ledger)

    second = json.loads(cli("import", "trestle", path, "--json").stdout)

    assert everything(ledger) == before
    assert first["units"]["added"] > 0
    assert second == {kind: {"added": 0, "present": tally["added"]} for kind, tally in first.items()}


def test_equal_observations_are_all_kept_and_kept_once(cli, ledger, trestle_file):
    path = trestle_file(
        "v1",
        "INSERT INTO coordination_observations SELECT NULL, session_key, observed_at, data "
        "FROM coordination_observations WHERE seq = 4",
    )
    for _ in range(2):
        cli("import", "trestle", path)
        assert len(ledger.every("getSessionHistory", ref=ref("yard-1"))) == 2


@pytest.mark.parametrize("sql", ["", "PRAGMA journal_mode = WAL"])
def test_the_file_and_its_folder_are_left_as_they_were(cli, trestle_file, sql):
    path = trestle_file("legacy", sql)
    before = path.read_bytes(), path.stat().st_mtime_ns
    assert cli("import", "trestle", path).exit_code == 0
    assert (path.read_bytes(), path.stat().st_mtime_ns) == before
    assert list(path.parent.iterdir()) == [path]


def test_rows_still_in_the_write_ahead_log_are_imported(cli, ledger, trestle_file):
    path = trestle_file("legacy", "PRAGMA journal_mode = WAL")
    with closing(sqlite3.connect(path, isolation_level=None)) as running:
        running.execute("UPDATE migration_units SET title = 'Only in the log' WHERE id = 'Zones'")
        cli("import", "trestle", path)
    assert ledger("getUnit", id="Zones")["title"] == "Only in the log"


def test_legacy_tables_that_are_missing_count_as_empty(cli, ledger, trestle_file):
    tables = ["migration_units", "migration_handoffs", "migration_bookmarks", "bookmark_artifacts"]
    cli("import", "trestle", trestle_file("legacy", "".join(f"DROP TABLE {table};" for table in tables)))
    assert len(ledger.every("searchArtifacts")) == 3


def test_legacy_artifacts_are_found_by_kind_locator_and_old_spelling(cli, ledger, trestle_file):
    cli("import", "trestle", trestle_file("legacy"))
    assert ledger.found("message\nkiln://t-1") == ledger.found('"n": 2.0') == ["old-z"]


@pytest.mark.parametrize(
    ("name", "sql", "named"),
    [
        ("legacy-conflict", "", "lead of two units"),
        ("legacy-malformed", "", "metadata: This is not valid JSON"),
        ("legacy", "UPDATE migration_handoffs SET previous_session = 'z-1'", "migration_handoffs row 1 "),
        (
            "legacy",
            "UPDATE migration_handoffs SET bookmark_id = 77 WHERE id = 5",
            "migration_handoffs row 5 ",
        ),
        ("legacy", "UPDATE migration_units SET lead_provider = ' '", "(id 'Zones'): provider"),
        ("legacy", "UPDATE migration_units SET scope = '[1]'", "(id 'Zones'): scope"),
        ("legacy", "UPDATE migration_units SET scope = '{}'", "(id 'Zones'): scope"),
        ("legacy", "UPDATE migration_units SET status = 'paused'", "(id 'Zones'): status"),
        ("legacy", "UPDATE migration_units SET revision = 0", "(id 'Zones'): revision"),
        ("legacy", "UPDATE migration_units SET revision = 1.5", "(id 'Zones'): revision"),
        ("legacy", "UPDATE migration_units SET title = ''", "(id 'Zones'): title"),
        ("legacy", "DELETE FROM migration_units WHERE id = 'tariffs'", "migration_handoffs row 1 "),
        ("legacy", "UPDATE session_artifacts SET metadata = 'null'", "(id 'old-z'): metadata"),
        ("legacy", "UPDATE session_artifacts SET content = CAST(x'ff' AS TEXT)", "(id 'old-z'): text"),
        ("legacy", "UPDATE session_artifacts SET captured_at = 'soon'", "(id 'old-z'): captured_at"),
        ("legacy", "UPDATE migration_bookmarks SET kind = 'idea' WHERE id = 11", "(id '11'): kind"),
        (
            "legacy",
            "UPDATE migration_bookmarks SET unit_id = 'gone' WHERE id = 11",
            "(id '11'): the file has no",
        ),
        ("legacy", "INSERT INTO bookmark_artifacts VALUES (2, 'old-a')", "bookmark_artifacts row 3 "),
        ("legacy", "INSERT INTO bookmark_artifacts VALUES (3, 'old-a')", "bookmark_artifacts row 3 "),
        ("legacy", "INSERT INTO bookmark_artifacts VALUES (10, 'gone')", "bookmark_artifacts row 3 "),
        ("v1", "UPDATE coordination_version SET version = 2", "coordination_version holds [2]"),
        ("v1", "INSERT INTO coordination_version VALUES (1)", "coordination_version holds [1, 1]"),
        ("v1", "DROP TABLE coordination_requests", "no such table: coordination_requests"),
        ("v1", "UPDATE coordination_sessions SET unit_id = 'gone' WHERE rowid = 4", "sessions row 4 "),
        ("v1", "UPDATE coordination_sessions SET unit_id = NULL", "(id 'docks'): its lead"),
        ("v1", "UPDATE coordination_units SET revision = 77", "(id 'docks'): revision"),
        ("v1", "UPDATE coordination_events SET data = '[]' WHERE seq = 7", "coordination_events row 7 "),
        ("v1", "DELETE FROM coordination_artifacts WHERE rowid = 1", "coordination_bookmarks row 1 "),
        ("v1", "UPDATE coordination_requests SET result = '[1e400]' WHERE rowid = 5", "'v-create'"),
    ],
)
def test_a_bad_row_is_named_and_nothing_is_imported(cli, ledger, trestle_file, name, sql, named):
    result = cli("import", "trestle", trestle_file(name, sql))
    assert result.exit_code == 1
    assert named in result.stderr
    assert ledger.every("listSessions") == []


@pytest.mark.parametrize(
    ("work", "named"),
    [
        (lambda ledger: ledger.start("yard", "someone"), "coordination_units row 2 (id 'yard')"),
        (lambda ledger: ledger.start("other", "yard-1"), "coordination_sessions row 3 "),
        (lambda ledger: ledger("registerSession", "v-create", ref=ref("x")), "(request_id 'v-create')"),
    ],
)
def test_a_clash_with_the_tenant_is_named_and_changes_nothing(cli, ledger, trestle_file, work, named):
    work(ledger)
    before = everything(ledger)
    result = cli("import", "trestle", trestle_file("v1"))
    assert named in result.stderr
    assert result.stderr.endswith("(conflict)\n")
    assert everything(ledger) == before


def test_sessions_and_artifacts_that_the_tenant_has_are_shared(cli, ledger, trestle_file):
    visitor = ref("見学-é", "forge")
    ledger("registerSession", ref=visitor, title="Ours")
    [ours] = ledger("indexArtifacts", artifacts=[artifact("", nativeId="link") | {"session": visitor}])

    tallies = json.loads(cli("import", "trestle", trestle_file("v1"), "--json").stdout)

    assert tallies["sessions"]["present"] == tallies["artifacts"]["present"] == 1
    assert ledger("getArtifact", id=ours["id"]) == ours
    session = ledger("getSession", ref=visitor)
    assert (session["title"], session["url"]) == ("Ours", "https://example.invalid/s/2")


@pytest.mark.parametrize(("content", "cause"), [(b"", "has neither"), (b"words" * 99, "not a database")])
def test_another_kind_of_file_is_refused(cli, tmp_path, content, cause):
    (tmp_path / "file").write_bytes(content)
    assert cause in cli("import", "trestle", tmp_path / "file").stderr
