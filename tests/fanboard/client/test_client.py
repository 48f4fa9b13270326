import asyncio
import json
from concurrent.futures import ThreadPoolExecutor

import jsonschema
import pytest
from openai.types.chat import ChatCompletionFunctionTool

from fanboard.client import AsyncClient, ClaimRefused, Client, Invalid, Unavailable
from fanboard.client.claims import Claim
from tests.groups import admitted, contents, form_group
from tests.relay import relay
from tests.stack import eventually

CLAIM = "Mending the parser in lex.py"
TTL = 60


@pytest.fixture
def line(stack):
    with relay(stack.url) as line:
        yield line


@pytest.fixture
def early_renewals(monkeypatch):
    """A claim that no stall can outlast is renewed a hundred times sooner than it asks to be."""
    pause_of, pauses = Claim._renewal_seconds.fget, []

    def shortened(claim):
        pauses.append(pause_of(claim))
        return pauses[-1] / 100

    monkeypatch.setattr(Claim, "_renewal_seconds", property(shortened))
    yield
    assert max(pauses) <= TTL / 3


def keys(line, ending):
    return [key for path, key in line.seen if path.endswith(ending)]


def test_lost_reply_is_repeated_under_one_request_id_and_takes_effect_once(line, tenant):
    with Client(line.url, tenant.api_key) as client:
        root = client.create_session()
        line.lose += ["spawn_task", "spawn_task"]

        queued = [root.spawn_task("Mend it."), root.spawn_task("Mend it.")]

        assert [task.task_id for task in root.list_tasks().tasks] == [each.task_id for each in queued]
    *tries, other = keys(line, "spawn_task")
    assert len(tries) == 3
    assert len(set(tries)) == 1
    assert other not in tries


def test_update_whose_reply_was_lost_is_given_once(line, tenant, client):
    root, worker = form_group(client, 1)
    admitted(worker.share("FACT", "lex.py drops tabs"))
    line.lose.append("updates")

    with Client(line.url, tenant.api_key) as relayed:
        reader = relayed.session(root.id)
        assert "lex.py drops tabs" in reader.update().content
        assert reader.update() is None


def test_wait_that_outlasts_the_clients_patience_is_still_repeated(line, tenant):
    with Client(line.url, tenant.api_key, retry_seconds=1) as client:
        client.whoami()
        line.lose.append("leases")

        assert client.take_work(wait_seconds=1.2) is None
    assert len(keys(line, "leases")) == 2


def test_outage_beyond_the_clients_patience_is_unavailable(line, tenant):
    line.down = True
    with Client(line.url, tenant.api_key, retry_seconds=0.2) as client, pytest.raises(Unavailable):
        client.create_session()
    assert len(set(keys(line, "sessions"))) == 1


def test_claim_is_renewed_in_its_block_and_released_even_by_an_error(client, early_renewals):
    root, holder, rival = form_group(client)

    def work():
        with holder.claim(CLAIM, ttl_seconds=TTL) as claim:
            (first,) = root.board().notes
            eventually(lambda: root.board().notes[0].expires_at > first.expires_at)
            with pytest.raises(ClaimRefused) as refused, rival.claim(CLAIM):
                pass
            assert (refused.value.reason, claim.held) == ("claim_held", True)
            raise KeyError

    with pytest.raises(KeyError):
        work()
    assert contents(root) == []


def test_claim_that_lapses_in_an_outage_is_not_held_and_its_loss_is_raised(line, tenant, client):
    root, holder, rival = form_group(client)

    def work(session):
        with session.claim(CLAIM, ttl_seconds=1) as claim:
            line.down = True
            eventually(lambda: not claim.held)
            eventually(lambda: rival.share("CLAIM", CLAIM).admitted)
            line.down = False
            # The first answer may be that of a renewal from before the outage, and not yet the refusal.
            eventually(lambda: claim._loss)

    with Client(line.url, tenant.api_key) as relayed, pytest.raises(ClaimRefused):
        work(relayed.session(holder.id))
    assert [note.writer_label for note in root.board().notes] == [rival.get().label]


def test_claim_that_lapsed_before_its_answer_came_is_not_taken_for_held(line, tenant, client):
    root, holder, rival = form_group(client)
    line.lose += ["share_note"] * 100

    def take_it_meanwhile():
        eventually(lambda: root.changes(after=0).changes)
        eventually(lambda: rival.share("CLAIM", CLAIM).admitted)
        line.lose.clear()

    with ThreadPoolExecutor() as pool, Client(line.url, tenant.api_key) as relayed:
        relayed.whoami()  # A client that has never had an answer gives up after two seconds.
        pool.submit(take_it_meanwhile)
        with pytest.raises(ClaimRefused), relayed.session(holder.id).claim(CLAIM, ttl_seconds=1):
            pytest.fail("Two hold the claim.")


def test_renewal_of_a_claim_that_hangs_is_replaced_under_the_same_key(line, tenant, client, early_renewals):
    root, holder = form_group(client, 1)
    timeouts = []

    def hang_the_first_renewal(request):
        if keys(line, "share_note") and not timeouts:
            line.hang.append("share_note")
            timeouts.append(request.extensions["timeout"]["read"])
            request.extensions["timeout"]["read"] = 1

    with Client(line.url, tenant.api_key) as relayed:
        relayed._http.event_hooks["request"].append(hang_the_first_renewal)
        with relayed.session(holder.id).claim(CLAIM, ttl_seconds=TTL):
            (first,) = root.board().notes
            eventually(lambda: root.board().notes[0].expires_at > first.expires_at)
            _, hung, replacement, *_ = keys(line, "share_note")
            assert (hung, root.board().notes[0].id) == (replacement, first.id)
    assert timeouts == [TTL / 3]


def test_async_client_retries_and_keeps_a_claim(line, tenant, early_renewals):
    async def story():
        async with AsyncClient(line.url, tenant.api_key) as client:
            root = await client.create_session()
            line.lose.append("spawn_worker")
            ids = await asyncio.gather(*(root.spawn_worker(f"Part {n}") for n in range(3)))
            assert {task.task_id for task in (await root.list_tasks()).tasks} == set(ids)
            async with client.session(ids[0]).claim(CLAIM, ttl_seconds=TTL):
                before = await root.changes()
                change, *_ = (await root.changes(after=before.last, wait_seconds=25)).changes
                assert change.kind == "renewed"
            assert (await root.board()).notes == []

    asyncio.run(story())


def test_tool_schemas_come_in_the_openai_and_anthropic_forms(client):
    root = client.create_session(tools=[{"name": "read_file"}])
    root.spawn_worker("Look.")
    tools = root.tools()

    for openai, anthropic in zip(tools.for_openai(), tools.for_anthropic(), strict=True):
        function = ChatCompletionFunctionTool.model_validate(openai).function
        wanted = {"name": function.name, "description": function.description}
        assert anthropic == wanted | {"input_schema": function.parameters}
        jsonschema.Draft202012Validator.check_schema(function.parameters)
        assert (function.parameters["type"], function.strict) == ("object", False)
        assert "$ref" not in json.dumps(openai)
    assert {"share_note", "read_file"} <= {tool["name"] for tool in tools.for_anthropic()}


@pytest.mark.parametrize("request_id", ["two\nlines", "修理", " padded"])
def test_request_id_that_no_header_can_carry_is_refused(client, request_id):
    with pytest.raises(Invalid, match="request id"):
        client.create_session().call_tool("spawn_task", {"goal": "g"}, request_id=request_id)


def test_malformed_url_is_named():
    with pytest.raises(Invalid, match="malformed"):
        Client("http://127.0.0.1:port", "key")


def test_text_within_the_limits_is_taken_whatever_it_is_made_of(client):
    root, goal, context = client.create_session(), "倉" * 100_000, "🚧" * 100_000

    task = client.session(root.spawn_worker(goal, context=context)).worker_context()
    root.append_event("evidence", {"content": ["a.py\0"]})
    root.record("b.py\0\udcff")

    assert (task.goal, task.context) == (goal, context)
    kept = [event.data["content"] for event in root.events(type="evidence")]
    assert kept == [["a.py\ufffd"], "b.py\ufffd\ufffd"]


def test_variables_from_a_file_with_crlf_reach_the_service(stack, tenant, monkeypatch):
    for name, value in {"URL": stack.url, "TOKEN": "", "API_KEY": tenant.api_key}.items():
        monkeypatch.setenv(f"FANBOARD_{name}", f"{value} \r")
    with Client() as client:
        assert client.create_session("t").get().title == "t"
