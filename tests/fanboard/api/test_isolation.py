"""Every route and tool, tried by those who have no right to it. New operations are walked too."""

import json
from types import SimpleNamespace
from uuid import uuid4

import pytest

from fanboard.client import Client
from fanboard_domain.operations import OPERATIONS, TOOLS
from tests.groups import admitted, form_group
from tests.mcp_clients import over_http
from tests.stack import bearer

PRIVATE = "private-to-the-owner"
ON_A_SESSION = {name: op for name, op in OPERATIONS.items() if "{session_id}" in op.path}
ON_THE_TENANT = {name: op for name, op in OPERATIONS.items() if name not in ON_A_SESSION}
OF_OTHERS = ("retract_note", "cancel_task", "unblock_task")
WRITING_WITHOUT_THE_QUEUE = ("create_token", "revoke_tokens", "take_update")
OF_THE_PAGE = (
    "page_task",
    "page_review",
    "page_forget",
    "page_act_on_task",
    "page_act_on_mission",
    "page_retract",
)
OF_A_LANDER = ("read_queue", "hold_queue", "start_batch", "give_verdicts", "record_flaky")
AUDITING = ("hold_audit", "list_done_tasks", "finish_audit")
SHOWING_VARS = ("list_done_tasks", "read_queue")
NAMING_IDS = (*OF_OTHERS, "expand_note", "spawn_task", "wait_tasks")


@pytest.fixture(scope="module")
def owner(shared_stack):
    """A tenant with one of everything. Nothing that these tests try may change it."""
    tenant = shared_stack.new_tenant()
    with Client(shared_stack.url, tenant.api_key) as client, bearer(shared_stack.url, tenant.api_key) as http:
        root, worker, sibling = form_group(client, 2)
        tokens = [http.post(f"/v1/sessions/{s.id}/tokens").json()["token"] for s in (worker, sibling)]
        event = http.post(
            f"/v1/sessions/{worker.id}/events", json={"type": "log", "data": {"content": PRIVATE}}
        )
        ref = {"kind": "event", "session_id": str(worker.id), "event_id": event.json()["id"]}
        note_id = admitted(worker.share("FACT", f"a.py is {PRIVATE}", ref=ref))
        task_id = root.call_tool("spawn_task", {"goal": PRIVATE})["task_id"]
        http.post("/v1/agents", json={"name": "scout", "prompt": PRIVATE}).raise_for_status()
        schedule = {"name": "yearly", "cron": "0 0 29 2 *"}
        client.add_schedule(**schedule, tasks=[{"name": "a", "goal": PRIVATE}], merge_into=PRIVATE)
        remembering = client.create_session(board={"topic": "billing"})
        remembered = admitted(
            client.session(remembering.spawn_worker("Go")).share("FACT", f"c.py is {PRIVATE}")
        )
        ledger_ref = {"provider": "fanboard", "sessionId": str(worker.id)}

        def state():
            paths = [f"/v1/sessions/{s.id}{part}" for s in (root, worker) for part in ("", "/events")]
            with bearer(shared_stack.url, tokens[0]) as holder:
                still_valid = holder.get("/v1/whoami").status_code
            found = [http.get(path).json() for path in (*paths, "/v1/agents", "/v1/schedules", "/v1/topics")]
            return found, still_valid, root.board().notes, root.call_tool("list_tasks", {})

        lander = {"queue": "a" * 32, "holder": task_id}
        # Well-formed arguments, which name the owner's things wherever they can.
        arguments = {
            "end_session": {"status": "cancelled"},
            "append_event": {"type": "log"},
            "take_turn": {"type": "log"},
            "run_command": {"text": "/mission Win Rubric: won"},
            "create_job": {"tasks": [{"name": "a", "goal": "Go"}]},
            "find_subtask": {"task": task_id},
            "tell_task": {"task_id": task_id, "text": "Stop"},
            "page_task": {"task_id": task_id},
            "page_act_on_task": {"task_id": task_id, "version": "0", "action": "cancel"},
            "page_act_on_mission": {"mission_id": task_id, "control": "cancel"},
            "page_retract": {"note_id": note_id},
            "page_review": {"task_id": task_id},
            "page_act_on_job": {"control": "cancel"},
            "page_act_on_failures": {"as_of": "2099-01-01T00:00:00Z", "retry": True},
            "page_topic": {"topic": "billing", "query": f"n{remembered}"},
            "page_forget": {"topic": "billing", "note_id": remembered},
            "page_unit": {"id": "unit"},
            "retry_tasks": {"task_id": task_id},
            "record_round_check": {"task_id": task_id, "check": {"command": "true", "exit_status": 0}},
            "hold_mission": {"holder": task_id, "seconds": 60},
            "record_own_verdict": {"task_id": task_id, "verdict": "satisfied", "feedback": "Met."},
            "accept_task": {"task_id": task_id},
            "drop_task": {"task_id": task_id},
            "amend_job": {"tasks": [{"name": "a", "goal": "Go"}]},
            "hold_audit": {"runner": {}, "holder": task_id, "tip": "a" * 40, "seconds": 1},
            "finish_audit": {"tip": "a" * 40},
            "record_flaky": {"command": "true", "exit_status": 1},
            "read_queue": {"queue": "a" * 32},
            "hold_queue": lander | {"seconds": 0},
            "start_batch": lander | {"landings": [{"session_id": task_id, "commit": "a" * 40}]},
            "give_verdicts": lander | {"verdicts": [{"session_id": task_id, "ending": "failed"}]},
            "add_schedule": schedule | {"job": {"tasks": [{"name": "a", "goal": "Go"}]}},
            "search_board": {"query": "a.py"},
            "read_topic": {"topic": "billing"},
            "forget_topic": {"topic": "billing"},
            "remove_schedule": {"name": "yearly"},
            "run_schedule": {"name": "yearly"},
            "take_work": {"group_id": str(root.id)},
            "renew_leases": {
                "session_ids": [str(worker.id)],
                "logs": [{"session_id": str(worker.id), "text": "Working"}],
            },
            "append_log": {"text": "Working"},
            "record_check": {"command": "true", "exit_status": 0},
            "finish_attempt": {"ending": "done", "text": "Done"},
            "queue_to_land": {"paths": ["a.py"]},
            "start_landing": {"commit": "a" * 40, "summary": "Done"},
            "define_agent": {"name": "scout"},
            "remove_agent": {"name": "scout"},
            "coordination": {"operation": "getSession", "arguments": {"ref": ledger_ref}},
            "share_note": {"notes": [{"type": "FACT", "content": "b.py is slow", "ref": ref}]},
            "expand_note": {"note_id": note_id},
            "retract_note": {"note_id": note_id},
            "spawn_worker": {"goal": "Go"},
            "start_worker": {"goal": "Go"},
            "delegate_task": {"goal": "Go", "wait_seconds": 0},
            "spawn_task": {"goal": "Go", "parents": [task_id]},
            "wait_tasks": {"task_ids": [task_id], "wait_seconds": 0},
            "cancel_task": {"task_id": task_id},
            "unblock_task": {"task_id": task_id},
            "worker_complete": {"summary": "Done"},
            "worker_block": {"reason": "Stuck"},
        }
        yield SimpleNamespace(
            tenant=tenant,
            root=root,
            worker=worker,
            sibling=sibling,
            sibling_token=tokens[1],
            arguments=arguments,
            state=state,
        )


@pytest.fixture
def ask(owner):
    """Sends an operation with and without a request id, which take different paths, and gives the answers."""
    before = owner.state()

    def send(http, operation, session_id=None, may_see=False):
        arguments = owner.arguments.get(operation.name, {})
        operation.parse(arguments)  # If a new operation needs arguments, add them above.
        payload = {"json" if operation.method == "POST" else "params": arguments}
        path = operation.path.format(session_id=session_id)
        answers = [
            http.request(operation.method, path, headers=headers, **payload)
            for headers in ({}, {"Idempotency-Key": str(uuid4())})
        ]
        assert may_see or all(PRIVATE not in answer.text for answer in answers)
        return answers

    yield send
    assert owner.state() == before


def statuses(answers):
    return {answer.status_code for answer in answers}


def test_another_tenants_session_reads_as_one_that_never_was(owner, ask, http):
    nobody = uuid4()
    for name, operation in ON_A_SESSION.items():
        absent = ask(http, operation, nobody)[0].text
        for session in (owner.root, owner.worker):
            answers = ask(http, operation, session.id)

            assert statuses(answers) == {404}, name
            assert {a.text.replace(str(session.id), str(nobody)) for a in answers} == {absent}, name


def test_token_is_refused_on_its_siblings_session_and_its_parents(stack, owner, ask):
    with bearer(stack.url, owner.sibling_token) as http:
        for name, operation in ON_A_SESSION.items():
            for session in (owner.root, owner.worker):
                assert statuses(ask(http, operation, session.id)) == {403}, name


def test_token_is_refused_what_needs_a_key_and_its_siblings_things(stack, owner, ask):
    with bearer(stack.url, owner.sibling_token) as http:
        for name, operation in OPERATIONS.items():
            if operation.needs_key or name in OF_OTHERS:
                assert statuses(ask(http, operation, owner.sibling.id)) <= {403, 404}, name


def test_tenant_wide_routes_keep_to_the_callers_tenant(ask, http):
    seen = {name: statuses(ask(http, operation)) for name, operation in ON_THE_TENANT.items()}

    assert (seen["take_work"], seen["coordination"]) == ({204}, {404})
    assert all(max(found) < 500 for found in seen.values())


def test_another_tenants_ids_name_nothing_in_ones_own_session(owner, ask, client, http):
    root, _ = form_group(client, 1)

    for name in (*NAMING_IDS, "find_subtask", "tell_task", "retry_tasks", "accept_task", *OF_THE_PAGE):
        assert statuses(ask(http, OPERATIONS[name], root.id)) <= {404, 422}, name
    for answer in ask(http, OPERATIONS["share_note"], root.id):
        assert [rejection["code"] for rejection in answer.json()["rejected"]] == ["bad_ref"]


def test_nothing_answers_to_an_unknown_credential(stack, owner, ask):
    with bearer(stack.url, "fbk_unknown") as http:
        for name, operation in OPERATIONS.items():
            assert statuses(ask(http, operation, owner.worker.id)) == {401}, name


def test_read_key_sees_what_an_admin_sees_and_is_refused_the_rest(stack, owner, ask):
    read_key = stack.new_key(owner.tenant, "page", "read")
    with bearer(stack.url, read_key) as reader, bearer(stack.url, owner.tenant.api_key) as admin:
        for name, operation in OPERATIONS.items():
            for session in (owner.root, owner.worker):
                seen = statuses(ask(reader, operation, session.id, may_see=True))
                only_reads = not operation.mutates and name not in (*WRITING_WITHOUT_THE_QUEUE, *SHOWING_VARS)
                if only_reads or name == "coordination":
                    assert seen == statuses(ask(admin, operation, session.id, may_see=True)), name
                else:
                    assert seen == {403}, name


def test_runner_key_changes_nothing_that_it_has_not_leased(stack, owner, ask):
    writes = {name for name, operation in OPERATIONS.items() if operation.role != "read"} - {
        "take_work",
        "renew_leases",
        *AUDITING,
        *OF_A_LANDER,
    }
    with bearer(stack.url, stack.new_key(owner.tenant, "ci", "runner")) as http:
        for name in writes:
            for session in (owner.root, owner.worker):
                assert statuses(ask(http, OPERATIONS[name], session.id)) == {403}, name


def refusal_code(result):
    assert PRIVATE not in result.model_dump_json()
    return json.loads(result.content[0].text)["code"] if result.is_error else None


def test_mcp_tools_reach_nothing_of_another_tenant(stack, owner, ask, tenant, client, http):
    root, _ = form_group(client, 1)
    token = http.post(f"/v1/sessions/{root.id}/tokens").json()["token"]

    with over_http(f"{stack.url}/mcp", {"Authorization": f"Bearer {token}"}) as mcp:
        results = {name: mcp.call(name, owner.arguments.get(name)) for name in TOOLS}
    with over_http(f"{stack.url}/mcp", {"Authorization": f"Bearer {tenant.api_key}"}) as mcp:
        results["coordination"] = mcp.call("coordination", owner.arguments["coordination"])

    codes = {name: refusal_code(result) for name, result in results.items()}
    assert {codes[name] for name in (*NAMING_IDS, "coordination")} <= {"not_found", "invalid"}
    assert [r["code"] for r in results["share_note"].structured_content["rejected"]] == ["bad_ref"]


def test_mcp_tools_cannot_change_a_siblings_things(stack, owner, ask):
    with over_http(f"{stack.url}/mcp", {"Authorization": f"Bearer {owner.sibling_token}"}) as mcp:
        for name in OF_OTHERS:
            problem = json.loads(mcp.call(name, owner.arguments[name]).content[0].text)

            assert problem["code"] in ("forbidden", "not_found"), name
