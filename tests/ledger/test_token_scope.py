import pytest

from fanboard_domain.errors import Forbidden
from fanboard_domain.ledger.envelope import parse_call
from fanboard_domain.ledger.records import SessionRef
from store.ledger import TokenScope, perform
from store.tenants.tenants import find_tenant, lock_tenant
from tests.ledger.stories import Caller, artifact, ref, unit


@pytest.fixture
def token_of(ledger, ledger_engine, tenant_name):
    """`me` shares a board with `sibling`, and unit `ours` with `colleague`. `stranger` leads `theirs`."""
    ledger.start("ours", "me")
    ledger.start("theirs", "stranger")
    ledger.register("sibling", "colleague")
    ledger("attachSession", unitId="ours", ref=ref("colleague"))

    def caller(session):
        scope = TokenScope(
            SessionRef.from_wire(ref(session)), [SessionRef.from_wire(ref(s)) for s in ("me", "sibling")]
        )

        def send(envelope):
            with ledger_engine.begin() as connection:
                tenant_id = find_tenant(connection, tenant_name)
                lock_tenant(connection, tenant_id)
                return perform(connection, tenant_id, session, parse_call(envelope), scope)

        return Caller(send, session)

    return caller


def test_a_token_works_on_its_own_session_and_unit(token_of):
    me = token_of("me")
    me("registerSession", ref=ref("me"), title="Mine")
    me("observeSession", session=ref("me"), state="idle", observedAt="2031-01-01T00:00Z")
    me("setUnitStatus", id="ours", expectedRevision=2, status="active", reason="r")
    bookmark = me.pin("ours", me.index("me", "notes"))
    me("handoffLead", id="ours", expectedRevision=3, newLead=ref("colleague"), bookmarkId=bookmark)

    assert me("getBookmark", id=bookmark)["artifact"]["text"] == "notes"
    assert me("getSession", ref=ref("colleague"))["role"] == "lead"
    assert [event["actor"] for event in me.every("getUnitHistory", id="ours")][2:] == ["me", "me"]
    assert token_of("sibling")("createUnit", **unit("new", "sibling"))["revision"] == 1


def test_a_token_is_refused_everything_else_whether_or_not_it_exists(token_of, ledger):
    ours, theirs = ledger.index("me"), ledger.index("stranger")
    handoff, their_bookmark = ledger.pin("ours", ours), ledger.pin("theirs", theirs)
    seen = {"state": "idle", "observedAt": "2031-01-01T00:00Z"}
    pin = {"kind": "decision", "description": "d"}
    for operation, arguments in [
        ("registerSession", {"ref": ref("sibling")}),
        ("registerSession", {"ref": ref("unknown")}),
        ("observeSession", {"session": ref("colleague"), **seen}),
        ("getSession", {"ref": ref("sibling")}),
        ("getSessionHistory", {"ref": ref("stranger")}),
        ("createUnit", unit("new", "sibling")),
        ("getUnit", {"id": "theirs"}),
        ("getUnit", {"id": "unknown"}),
        ("getUnitHistory", {"id": "theirs"}),
        ("setUnitStatus", {"id": "theirs", "expectedRevision": 1, "status": "active", "reason": "r"}),
        ("attachSession", {"unitId": "ours", "ref": ref("sibling")}),
        (
            "handoffLead",
            {"id": "ours", "expectedRevision": 2, "newLead": ref("sibling"), "bookmarkId": handoff},
        ),
        ("indexArtifacts", {"artifacts": [artifact("me", "x"), artifact("sibling", "x")]}),
        ("getArtifact", {"id": theirs}),
        ("getArtifact", {"id": "unknown"}),
        ("createBookmark", {"unitId": "ours", "artifactId": theirs, **pin}),
        ("createBookmark", {"unitId": "theirs", "artifactId": ours, **pin}),
        ("getBookmark", {"id": their_bookmark}),
        ("listBookmarks", {"unitId": "theirs"}),
    ]:
        with pytest.raises(Forbidden):
            token_of("me")(operation, **arguments)


def test_a_token_without_a_unit_cannot_join_one_or_read_others_without_one(token_of, ledger):
    ledger.register("loner")
    sibling = token_of("sibling")
    with pytest.raises(Forbidden):
        sibling("attachSession", unitId="theirs", ref=ref("sibling"))
    with pytest.raises(Forbidden):
        sibling("getSession", ref=ref("loner"))
    assert sibling.every("listUnits") == []
    assert [session["ref"] for session in sibling.every("listSessions")] == [ref("sibling")]


def test_lists_and_searches_show_only_what_a_token_reaches(token_of, ledger):
    mine, siblings, _ = (ledger.index(session, "finding") for session in ("me", "sibling", "stranger"))
    me = token_of("me")
    assert me.found("finding") == [mine, siblings]
    assert me.found("finding", session=ref("stranger")) == []
    assert me("getArtifact", id=siblings)["text"] == "finding"
    assert [each["id"] for each in me.every("listUnits")] == ["ours"]
    assert [session["ref"] for session in me.every("listSessions")] == [ref("me"), ref("colleague")]


def test_outside_evidence_is_reached_once_it_is_pinned_to_the_unit(token_of, ledger):
    outside = ledger.index("stranger", "finding")
    ledger.pin("ours", outside)
    assert token_of("me")("getArtifact", id=outside)["text"] == "finding"
