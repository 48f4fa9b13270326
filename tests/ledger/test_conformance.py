"""The same stories through every way into the ledger."""

import json
from contextlib import nullcontext
from functools import partial

import pytest

from fanboard.coordination import Coordination, call_coordination
from fanboard.home import local_actor
from fanboard_domain.errors import Conflict, FanboardError, Invalid
from tests.ledger import ways
from tests.ledger.recordings import replay
from tests.ledger.stories import Caller, artifact, envelope, ref, unit

SLOW_WAYS = [pytest.param(way, marks=pytest.mark.long) for way in ("stdio", "command", "command-on-database")]


@pytest.fixture(params=["embedded", "http", "mcp", *SLOW_WAYS])
def way_in(request, stack, tenant, tmp_path):
    actor, remote = tenant.actor, stack.client_env(tenant.api_key)
    match request.param:
        case "embedded":
            way = nullcontext(
                partial(call_coordination, Coordination(stack.engine, actor, tenant=tenant.name))
            )
        case "http":
            way = ways.over_http(stack.url, tenant.api_key)
        case "mcp":
            way = ways.over_mcp(stack.url, tenant.api_key)
        case "stdio":
            way = ways.over_stdio(remote, tmp_path / "mcp.log")
        case "command":
            way = nullcontext(partial(ways.by_command, remote | {"FANBOARD_DATABASE_URL": ""}, []))
        case "command-on-database":
            actor, direct = local_actor(), {"FANBOARD_DATABASE_URL": stack.database_url}
            way = nullcontext(partial(ways.by_command, direct, ["--tenant", tenant.name]))
    with way as send:
        yield Caller(send, actor)


def test_the_open_recording_replays(way_in, shared):
    assert replay(shared("trestle") / "open.jsonl", way_in.send, way_in.actor) == 128


def test_refs_that_join_to_the_same_text_are_two_sessions(way_in):
    refs = [ref("c", "a:b"), ref("b:c", "a")]
    for number, lead in enumerate(refs):
        way_in("registerSession", ref=lead)
        way_in("createUnit", **unit(str(number), "") | {"lead": lead})
    assert [(each["ref"], each["unitId"]) for each in way_in.every("listSessions")] == [
        (refs[0], "0"),
        (refs[1], "1"),
    ]


def test_any_text_and_any_json_come_back_as_they_were_sent(way_in):
    name = "-\x00'\"%\\ 🚧\u2028" + "".join(map(str, range(2000)))
    locator = {"__type__": "datetime", "__value__": [1e21, 5e-324, 2**53, True, None, {"actor": "\x00"}]}
    way_in("registerSession", f"r{name}", ref=ref(name, name), title=name)
    created = way_in("createUnit", **unit(name, "") | {"lead": ref(name, name)})
    sent = artifact("", name, kind=name, locator=locator, metadata={name: name}) | {
        "session": ref(name, name)
    }
    [stored] = way_in("indexArtifacts", artifacts=[sent])

    assert way_in("getUnit", id=name) == created
    assert way_in("getArtifact", id=stored["id"]) == stored
    assert json.dumps({member: stored[member] for member in sent}, sort_keys=True) == json.dumps(
        sent, sort_keys=True
    )
    assert way_in.found(name[:9], kind=name, provider=name) == [stored["id"]]


def test_trestles_oddities_are_refused_with_their_cause(way_in):
    way_in.register("s")
    for refused, cause in [
        (
            envelope("observeSession", session=ref("s"), state="idle", observedAt="2031-02-30T00:00Z"),
            "not exist",
        ),
        (envelope("indexArtifacts", artifacts=[artifact("s", metadata={"__proto__": 1})]), "__proto__"),
        (envelope("indexArtifacts", artifacts=[artifact("s", locator=2**53 + 1)]), "would round"),
        (
            envelope("indexArtifacts", artifacts=[artifact("s", locator=json.loads("[" * 65 + "]" * 65))]),
            "nested",
        ),
    ]:
        with pytest.raises(Invalid, match=cause):
            way_in.send(refused)
    assert way_in.every("searchArtifacts") == []


def test_the_first_failing_check_decides_the_refusal(way_in):
    way_in.start("u", "lead")
    way_in.start("v", "busy")
    way_in.register("free")
    evidence = way_in.index("lead")
    elsewhere = way_in.pin("v", evidence)

    def refusal(operation, **arguments):
        with pytest.raises(FanboardError) as raised:
            way_in(operation, **arguments)
        return raised.value.code

    handoff = {"id": "none", "expectedRevision": 9, "newLead": ref("none"), "bookmarkId": "none"}
    for mended, code in [
        ({}, "not_found"),
        ({"id": "u"}, "conflict"),
        ({"expectedRevision": 1}, "not_found"),
        ({"newLead": ref("lead")}, "invalid"),
        ({"newLead": ref("busy")}, "conflict"),
        ({"newLead": ref("free")}, "not_found"),
        ({"bookmarkId": elsewhere}, "invalid"),
    ]:
        handoff |= mended
        assert refusal("handoffLead", **handoff) == code, mended
    assert refusal("createUnit", **unit("u", "none")) == "not_found"
    assert refusal("getUnitHistory", id="none") == refusal("listBookmarks", unitId="none") == "not_found"
    assert way_in("listSessions", unitId="none", offset=2**53 - 1) == {"items": [], "nextOffset": None}

    assert way_in("handoffLead", **handoff | {"bookmarkId": way_in.pin("u", evidence)})["revision"] == 2
    assert [event["kind"] for event in way_in.every("getUnitHistory", id="u")] == ["created", "handoff"]


def test_a_request_id_is_spent_by_a_change_that_changed_nothing(way_in):
    way_in.start("u", "lead")
    assert way_in("attachSession", "once", unitId="u", ref=ref("lead"))["role"] == "lead"
    with pytest.raises(Conflict):
        way_in("registerSession", "once", ref=ref("lead"))
    with pytest.raises(Invalid):
        way_in("registerSession", "once", ref=None)
