import subprocess
import sys
from datetime import UTC, datetime
from uuid import UUID

import pytest
from sqlalchemy import create_engine, text
from sqlalchemy.exc import IntegrityError

from fanboard.coordination import (
    ArtifactInput,
    Conflict,
    Coordination,
    Invalid,
    NotFound,
    Scope,
    SessionRef,
    Unavailable,
)
from fanboard.local.ports import free_port
from store.db.engine import connect
from store.ledger import artifact_evidence, enrol
from store.ledger.keys import key_of
from store.tenants.tenants import find_tenant
from tests.ledger.stories import ref

FIRST, SECOND = SessionRef(provider="codex", session_id="1"), SessionRef(provider="amp", session_id="2")


@pytest.fixture
def tenant_id(core, ledger_engine, tenant_name) -> UUID:
    with ledger_engine.connect() as connection:
        return find_tenant(connection, tenant_name)


@pytest.fixture
def empty_database(postgres):
    engine = connect(postgres.new_database(), pool_size=1)
    yield engine
    engine.dispose()


def test_typed_methods_take_a_unit_through_a_handoff(core):
    core.register_session(FIRST, title="First", request_id="1")
    core.register_session({"provider": "amp", "sessionId": "2"}, request_id="2")
    seen = core.observe_session(FIRST, "working", datetime(2031, 3, 1, tzinfo=UTC), request_id="3")
    scope = Scope(graph_revision=0, entity_ids=["e"], source_revision="main")
    core.create_unit("u", title="T", objective="O", acceptance="A", scope=scope, lead=FIRST, request_id="4")
    core.set_unit_status("u", 1, "active", "Started", request_id="5")
    assert core.attach_session("u", SECOND, request_id="6").role == "contributor"
    given = ArtifactInput(session=FIRST, native_id="m", kind="message", locator=None, text="Half done")
    [stored] = core.index_artifacts([given], request_id="7")
    bookmark = core.create_bookmark("u", stored.id, "handoff", "Go on", request_id="8")
    unit = core.handoff_lead("u", 3, SECOND, bookmark.id, request_id="9")

    assert (unit.lead, unit.revision, unit.scope) == (SECOND, 4, scope)
    assert core.list_units(status="active").items == [unit] == [core.get_unit("u")]
    assert [event.kind for event in core.get_unit_history("u").items] == [
        "created",
        "status",
        "attached",
        "handoff",
    ]
    assert core.list_sessions(unit_id="u", state="working").items == [core.get_session(FIRST)]
    assert core.get_session_history(FIRST).items == [seen]
    assert core.get_bookmark(bookmark.id).artifact == core.get_artifact(given.content_id()) == stored
    assert core.list_bookmarks("u", kind="handoff").items == [bookmark]
    assert core.search_artifacts("HALF", session=FIRST).items == [stored.summary()]


def test_one_connection_to_an_empty_database_is_enough(empty_database):
    with empty_database.connect() as connection:
        Coordination(connection, "host").register_session(FIRST, request_id="1")
        assert not connection.in_transaction()
    assert Coordination(empty_database, "host").get_session(FIRST).ref == FIRST


def test_a_hosts_own_table_of_the_same_name_is_a_clear_conflict(empty_database):
    with empty_database.begin() as connection:
        connection.execute(text("CREATE TABLE sessions (id int); CREATE SCHEMA own"))
    with pytest.raises(Conflict, match=r'"sessions" already exists.*search_path'):
        Coordination(empty_database, "host")

    apart = connect(empty_database.url.render_as_string(hide_password=False) + "&options=-csearch_path%3Down")
    assert Coordination(apart, "host").list_units().items == []
    apart.dispose()


def test_it_refuses_to_nest_and_leaves_the_callers_transaction_alone(ledger_engine, tenant_name):
    with ledger_engine.connect() as connection:
        core = Coordination(connection, "host", tenant=tenant_name)
        with connection.begin():
            with pytest.raises(Conflict, match="in a transaction"):
                core.register_session(FIRST, request_id="1")
            with pytest.raises(Conflict, match="in a transaction"):
                Coordination(connection, "host")
            assert connection.scalar(text("SELECT 1")) == 1
        assert core.list_sessions().items == []


@pytest.mark.parametrize("level", ["AUTOCOMMIT", "SERIALIZABLE"])
def test_the_hosts_isolation_level_neither_matters_nor_changes(ledger_engine, tenant_name, level):
    with ledger_engine.connect().execution_options(isolation_level=level) as connection:
        core = Coordination(connection, "host", tenant=tenant_name)
        core.register_session(FIRST, request_id="1")
        scope = Scope(graph_revision=0, entity_ids=[], source_revision="main")
        # Its two rows refer to each other, so only a real transaction can write them.
        core.create_unit(
            "u", title="T", objective="O", acceptance="A", scope=scope, lead=FIRST, request_id="2"
        )
        assert connection.connection.dbapi_connection.autocommit == (level == "AUTOCOMMIT")
        assert level == "AUTOCOMMIT" or connection.get_isolation_level() == level


def test_request_ids_belong_to_an_actor_and_records_to_a_tenant(core, ledger_engine, tenant_name):
    core.register_session(FIRST, request_id="same")
    Coordination(ledger_engine, "another", tenant=tenant_name).register_session(SECOND, request_id="same")
    assert len(core.list_sessions().items) == 2

    stranger = Coordination(ledger_engine, "portal-service", tenant=f"{tenant_name}-2")
    assert stranger.register_session(SECOND, request_id="same").ref == SECOND
    with pytest.raises(NotFound):
        stranger.get_session(FIRST)


def test_what_a_host_gets_wrong_is_named(ledger_engine):
    with pytest.raises(Invalid, match="actor"):
        Coordination(ledger_engine, " ")
    with pytest.raises(Invalid, match="Engine or Connection"):
        Coordination("postgresql://", "host")
    with pytest.raises(Invalid, match="needs PostgreSQL"):
        Coordination(create_engine("sqlite://"), "host")
    with pytest.raises(Unavailable, match="not answering"):
        Coordination(connect(f"postgresql://127.0.0.1:{free_port()}/none"), "host")


def run_script(folder, source):
    (folder / "script.py").write_text(source)
    return subprocess.run([sys.executable, "script.py"], cwd=folder, capture_output=True, text=True)


def test_a_users_own_store_module_is_named_and_not_run(tmp_path):
    (tmp_path / "store.py").write_text("print('ran')")
    done = run_script(tmp_path, "import fanboard.coordination")
    assert f"Your module 'store' ({tmp_path / 'store.py'}) hides" in done.stderr
    assert done.stdout == ""


def test_it_needs_no_queue_and_no_model(tmp_path):
    heavy = "{'celery', 'redis', 'litellm', 'tasks', 'verifier'}"
    done = run_script(tmp_path, f"import sys, fanboard.coordination; print({heavy} & set(sys.modules))")
    assert done.stdout == "set()\n"


def test_enrolling_leaves_a_registered_session_as_it_is(ledger, ledger_engine, tenant_id):
    ledger("registerSession", ref=ref("known"), title="Kept")
    with ledger_engine.begin() as connection:
        for name, title in [("known", "Other"), ("new", "New"), ("untitled", " ")]:
            enrol(connection, tenant_id, SessionRef.from_wire(ref(name)), title)
    assert [session.get("title") for session in ledger.every("listSessions")] == ["Kept", "New", None]


def test_evidence_is_an_artifacts_text_or_else_its_json(ledger, ledger_engine, tenant_id):
    ledger.register("s")
    told, bare = ledger.index("s", "3 passed"), ledger.index("s", metadata={"exit": 1})
    with ledger_engine.connect() as connection:
        evidence = artifact_evidence(connection, tenant_id, [told, bare, "unknown"])
    assert evidence.keys() == {told, bare}
    assert evidence[told] == (SessionRef.from_wire(ref("s")), "3 passed")
    assert '"metadata":{"exit":1}' in evidence[bare][1]


@pytest.mark.parametrize(
    ("sql", "refusal"),
    [
        ("UPDATE ledger_units SET lead_key = :b, revision = 2 WHERE key = :u", "lead_key_fkey"),
        ("UPDATE ledger_units SET lead_key = NULL, revision = 2 WHERE key = :u", "not-null"),
        ("UPDATE ledger_units SET status = 'active' WHERE key = :u", "advance_one_revision"),
        ("UPDATE ledger_units SET title = '\"x\"', revision = 2 WHERE key = :u", "keep_their_contract"),
        ("UPDATE ledger_sessions SET unit_key = :u WHERE key = :b", "stay_in_their_unit"),
        ("UPDATE ledger_artifacts SET text = NULL WHERE session_key = :b", "never_change"),
        ("UPDATE ledger_bookmarks SET kind = 'blocker' WHERE unit_key = :u", "never_change"),
        (
            "INSERT INTO ledger_events (key, unit_key, revision, record) VALUES (:b, :u, 1, '{}')",
            "unit_key_revision_key",
        ),
        (
            "INSERT INTO ledger_bookmarks (key, unit_key, legacy, kind, record) "
            "VALUES (:b, :u, false, 'handoff', '{}')",
            "pinned",
        ),
    ],
)
def test_the_database_itself_refuses_a_broken_invariant(ledger, ledger_engine, tenant_id, sql, refusal):
    ledger.start("u", "a")
    ledger.start("v", "b")
    ledger.pin("u", ledger.index("b", "evidence"))
    with pytest.raises(IntegrityError, match=refusal), ledger_engine.begin() as connection:
        connection.execute(text(sql), {"u": key_of(tenant_id, "u"), "b": key_of(tenant_id, "kiln", "b")})
