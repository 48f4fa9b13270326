from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from fanboard.client import Client, Conflict, Forbidden, Invalid, NotFound, Unauthorized
from store.tenants import credentials
from tests.groups import admitted, at_once, contents, form_group, hang_on_a_note, sql

BOARD_TOOLS = {"share_note", "read_board", "expand_note", "retract_note"}


def tool_names(session):
    return {tool.name for tool in session.tools().tools}


def test_solo_session_has_no_board_and_no_board_tools(client, http):
    solo = client.create_session("alone")

    assert solo.get().config.model_dump() == {
        "context_group_id": None,
        "coordinator": False,
        "strict_coordinator": False,
    }
    assert not tool_names(solo) & BOARD_TOOLS
    assert http.get(f"/v1/sessions/{solo.id}/board").status_code == 404
    assert http.post(f"/v1/sessions/{solo.id}/board/updates").status_code == 404
    with pytest.raises(Forbidden):
        solo.share("FACT", "a.py has no tests")
    with pytest.raises(Forbidden):
        solo.read_board()


def test_first_spawn_forms_the_group_even_when_spawns_race(client):
    root, *workers = form_group(client, 16)

    assert {session.get().config.context_group_id for session in (root, *workers)} == {root.id}
    assert (root.get().label, root.get().config.coordinator) == ("coord", True)
    assert tool_names(root) >= BOARD_TOOLS <= tool_names(workers[0])


def test_workers_that_share_a_title_are_distinct_owners(client):
    _, *workers = form_group(client, 500)

    sessions = at_once(lambda worker: worker.get(), workers)

    assert len({s.label for s in sessions}) == len({s.ref for s in sessions}) == 500
    assert {(s.title, len(s.label)) for s in sessions} == {("Look into it", 5)}


def test_completing_tells_the_parent_and_releases_claims(client):
    root = client.create_session()
    worker = client.session(root.spawn_worker("Fix the parser", context="It is in parse.py"))
    admitted(worker.share("CLAIM", "fixing parse.py"))
    context = worker.worker_context()
    assert (context.goal, context.context, len(context.claims)) == ("Fix the parser", "It is in parse.py", 1)

    worker.worker_complete("Fixed", {"tests": 3})

    (event,) = root.events(type="worker.complete")
    assert (event.data["worker_id"], event.data["summary"]) == (str(worker.id), "Fixed")
    assert contents(root) == []
    for write in (
        lambda: worker.share("FACT", "late"),
        lambda: worker.record("late"),
        lambda: worker.end("failed"),
    ):
        with pytest.raises(Conflict):
            write()


def test_session_that_ends_while_the_model_thinks_gets_nothing_admitted(stack, client):
    root, worker = form_group(client, 1)

    with ThreadPoolExecutor() as pool:
        sharing = hang_on_a_note(stack.model, pool, worker, "CLAIM", "taking a.py")
        worker.end("cancelled")
        stack.model.reset()

    assert isinstance(sharing.exception(), Conflict)
    assert contents(root) == []


def test_events_keep_their_order_and_their_json(client):
    session = client.create_session()
    data = {"z": 1.0, "a": {"__type__": "datetime", "__value__": "x"}, "big": 2**70, "text": "é 🙂"}

    ids = [session.append_event("step", data).id for _ in range(3)]

    events = session.events(after=ids[0])
    assert [event.id for event in events] == ids[1:]
    assert list(events[0].data.items()) == list(data.items())


def test_following_next_reaches_every_event(client, http):
    session = client.create_session()
    at_once(lambda n: session.append_event("step", {"n": n}), range(205))

    first = http.get(f"/v1/sessions/{session.id}/events").json()

    assert first["next"] == first["items"][-1]["id"]
    assert sorted(event.data["n"] for event in session.events()) == list(range(205))


@pytest.mark.parametrize("kind", ["board.note", "board.update", "worker.complete", " Board.Note"])
def test_the_services_own_event_types_are_refused(client, kind):
    with pytest.raises(Invalid, match="service alone"):
        client.create_session().append_event(kind, {})


@pytest.mark.parametrize(
    "body", [{"config": {"coordinator": True}}, {"context_group_id": "x"}, {"actor": "boss"}]
)
def test_callers_set_neither_config_nor_actor(http, body):
    assert http.post("/v1/sessions", json=body).status_code == 422


def test_token_is_refused_its_siblings_session_and_a_keys_powers(stack, client):
    _, worker, sibling = form_group(client)

    with Client(stack.url, worker.create_token()) as own:
        admitted(own.own_session().share("FACT", "a.py is mine"))
        for act in (
            lambda: own.session(sibling.id).share("FACT", "said the sibling"),
            own.session(sibling.id).get,
            own.session(worker.id).create_token,
            own.create_session,
        ):
            with pytest.raises(Forbidden):
                act()


def test_revoked_credentials_stop_working_at_once(stack, tenant, client):
    _, worker = form_group(client, 1)
    key = stack.new_key(tenant, "temp")
    with Client(stack.url, worker.create_token()) as by_token, Client(stack.url, key) as by_key:
        sessions = [by_token.session(worker.id), by_key.session(worker.id)]
        for session in sessions:
            session.update()

        worker.revoke_tokens()
        with stack.engine.begin() as connection:
            credentials.revoke_keys(connection, tenant.id, "temp")

        for session in sessions:
            for act in (session.get, session.update, lambda s=session: s.share("FACT", "x"), session.end):
                with pytest.raises(Unauthorized):
                    act()


def test_credentials_are_stored_hashed(stack, tenant, client):
    token = client.create_session().create_token()

    stored = str(sql(stack, "SELECT c::text FROM credentials c UNION ALL SELECT result FROM requests"))

    assert token[4:] not in stored
    assert tenant.api_key[4:] not in stored


def test_a_native_ref_names_one_session(client):
    ref = {"provider": "codex", "sessionId": "a:b"}
    first = client.create_session(ref=ref)
    client.create_session(ref={"provider": "codex:a", "sessionId": "b"})

    with pytest.raises(Conflict, match=str(first.id)):
        client.create_session(ref=ref)


def test_one_of_many_racing_roots_gets_a_ref(stack, tenant):
    def create(url):
        with Client(url, tenant.api_key) as client, suppress(Conflict):
            return client.create_session(ref={"provider": "codex", "sessionId": "a"})

    assert len(list(filter(None, at_once(create, [*stack.urls] * 8)))) == 1


def test_deleted_writers_notes_stay(client):
    root, worker = form_group(client, 1)
    admitted(worker.share("FACT", "a.py is generated"))

    worker.delete()

    assert contents(root) == ["a.py is generated"]
    with pytest.raises(NotFound):
        worker.get()
