"""What the service adds to the ledger: credentials, the queue and the board's sessions."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial

import pytest

from fanboard.coordination import Coordination, call_coordination
from fanboard_domain.errors import Forbidden, Invalid
from tests.ledger.racer import outcome
from tests.ledger.stories import Caller, artifact, envelope, ref
from tests.ledger.ways import over_http


@pytest.fixture
def served(stack, tenant):
    with over_http(stack.url, tenant.api_key) as send:
        yield Caller(send, tenant.actor)


@pytest.fixture
def embedded(stack, tenant):
    return partial(call_coordination, Coordination(stack.engine, tenant.actor, tenant=tenant.name))


def test_a_retry_is_recognised_by_another_way_in(served, embedded):
    served.start("u", "lead")
    request = envelope(
        "createBookmark", unitId="u", artifactId=served.index("lead"), kind="blocker", description="d"
    )
    assert embedded(request) == served.send(request)


def test_one_change_wins_among_two_apis_and_a_host(stack, tenant, served, embedded):
    served.start("u", "lead")
    changes = [
        envelope("setUnitStatus", id="u", expectedRevision=1, status="active", reason="r") for _ in range(33)
    ]
    with ExitStack() as opened, ThreadPoolExecutor(33) as threads:
        senders = [embedded, *(opened.enter_context(over_http(url, tenant.api_key)) for url in stack.urls)]
        outcomes = list(threads.map(outcome, senders * 11, changes))
    assert [each for each in outcomes if each != "conflict"] == [served("getUnit", id="u")]


def test_what_mcp_and_a_command_line_cannot_carry_is_refused_too(served, embedded, http):
    served.register("s")
    for send in (served.send, embedded):
        with pytest.raises(Invalid, match="lone surrogate"):
            send(envelope("indexArtifacts", artifacts=[artifact("s", "half \ud83d")]))
        with pytest.raises(Invalid, match="takes only"):
            send(envelope("listUnits") | {"extra": 1})
    huge = '{"operation": "listUnits", "arguments": {"offset": 1e400}}'
    assert (
        http.post("/v1/coordination", content=huge, headers={"Content-Type": "application/json"}).status_code
        == 422
    )


def test_a_workers_token_reads_its_groups_evidence_and_indexes_only_as_itself(stack, served, http):
    root = http.post("/v1/sessions", json={"ref": ref("root"), "title": "Root"}).json()["id"]
    worker = http.post(f"/v1/sessions/{root}/tools/spawn_worker", json={"goal": "Look."}).json()["worker_id"]
    token = http.post(f"/v1/sessions/{worker}/tokens").json()["token"]
    served.register("outsider")
    roots, _ = served.index("root", "finding"), served.index("outsider", "finding")

    with over_http(stack.url, token) as send:
        me = Caller(send, None)
        [own] = me(
            "indexArtifacts", artifacts=[artifact("", "finding") | {"session": ref(worker, "fanboard")}]
        )
        assert me.found("finding") == [roots, own["id"]]
        with pytest.raises(Forbidden):
            me.index("root", "forged")
    assert served("getSession", ref=ref("root"))["title"] == "Root"
