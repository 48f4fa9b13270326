"""Whatever is sent, the answer is a result or a refusal. Every run makes the same cases."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.specs.openapi.checks import response_schema_conformance, status_code_conformance

from fanboard_domain import operations
from fanboard_domain.arguments import storable_text
from fanboard_domain.board.drafts import Draft, read_draft
from fanboard_domain.board.notes import EventRef
from fanboard_domain.board.paging import read_page
from fanboard_domain.errors import Invalid
from fanboard_domain.json_text import read_json, write_json
from fanboard_domain.ledger.arguments import OPERATIONS as LEDGER_OPERATIONS
from fanboard_domain.ledger.envelope import parse_call
from fanboard_domain.ledger.times import in_utc, timestamp
from fanboard_domain.missions.missions import Start, read_command
from fanboard_domain.schemas import inline_schema
from fanboard_domain.work.agents import Agent
from tests.groups import admitted, form_group
from tests.rolling import rolling_group
from tests.storage import index, pin
from tests.work import take


def seeded(examples):
    return settings(
        max_examples=examples,
        derandomize=True,
        database=None,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )


def spliced(*pieces):
    """Text made of a grammar's own pieces and of noise, which gets further than noise alone."""
    return st.lists(st.sampled_from(pieces) | TEXT, max_size=8).map("".join)


SUCCESSES = {200, 204}
AWKWARD = "\x00\ud800\udfff\r\n\t \x1c\x85\xa0\u2028\ufeff\u0130ßſ\u212a٣²|=/\\.-0a😀"
TEXT = st.text(st.sampled_from(AWKWARD) | st.characters(), max_size=6)
SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | TEXT
JSON = st.recursive(
    SCALARS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=5,
)


@pytest.fixture(scope="module")
def openapi(shared_stack):
    described = schemathesis.openapi.from_url(f"{shared_stack.url}/openapi.json")
    described.config.generation.update(with_security_parameters=False)  # The cases carry a real key.
    return described


def shared_note(client, root, worker):
    log = worker.append_event("log", {"text": "a.py took 9 s"})
    ref = EventRef(session_id=worker.id, event_id=log.id)
    return root, {"note_id": admitted(worker.share("FACT", "a.py takes 9 s", ref=ref))}


def blocked_task(client, root, worker):
    worker.worker_block("Which file?")
    return root, {"task_id": str(worker.id)}


def leased_session(client, root, worker):
    root.spawn_task("Mend a.py")
    return take(client, group_id=root.id), {}


def landing(**arguments):
    """An attempt that has passed its check and is in the queue to land."""

    def prepare(client, root, worker):
        root.spawn_task("Mend a.py")
        attempt = take(client, group_id=root.id, runner={"has_check": True, "merge_into": "agents"})
        client.invoke(operations.QUEUE_TO_LAND, attempt.id, {"paths": ["a.py"], "candidate": COMMIT})
        passed = {"command": "make test", "exit_status": 0, "commit": COMMIT}
        client.invoke(operations.RECORD_CHECK, attempt.id, passed)
        return attempt, arguments

    return prepare


def started_mission(client, root, worker):
    root.command(MISSION)
    return root, {}


def seen_mission(client, root, worker):
    return root, {"mission_id": str(root.command(MISSION).id)}


def seen_task(client, root, worker):
    named = {"task_id": str(worker.id)}
    version = client.invoke(operations.DASHBOARD_TASK, root.id, named)["version"]
    return root, named | {"version": version, "action": "cancel"}


def created_unit(client, root, worker):
    pin(client, worker, index(client, worker, "A log", "log"), "Mend a.py")
    return root, {"id": "unit"}


def defined_agent(client, root, worker):
    client.define_agent(Agent(name="scout"))
    return root, {"name": "scout"}


def added_schedule(client, root, worker):
    client.add_schedule("leap", [{"name": "a", "goal": "Go"}], cron="0 0 29 2 *")
    return root, {"name": "leap"}


def remembered_note(client, root, worker):
    _, writer = rolling_group(client, "Write", topic="billing")
    admitted(writer.share("FACT", "a.py is slow"))
    return root, {"topic": "billing", "note_id": None}


def note_to_forget(client, root, worker):
    _, writer = rolling_group(client, "Write", topic="billing")
    return root, {"topic": "billing", "note_id": admitted(writer.share("FACT", "a.py is slow"))}


def unchecked_round(client, root, worker):
    root.command(MISSION, needs_check=True)
    worker.worker_complete("Done")
    root.spawn_task("Check", verifier=True)
    take(client, group_id=root.id).worker_complete("Done")
    return root, {"task_id": str(root.mission().awaiting_check), "check": {"command": "true"}}


def open_round(client, root, worker):
    root.command(MISSION, has_own_judge=True)
    worker.worker_complete("Done")
    verifier = root.spawn_task("Check", verifier=True)
    take(client, group_id=root.id).worker_complete("Done")
    return root, {"task_id": str(verifier.task_id), "verdict": "satisfied", "feedback": "It is met."}


def doubted_task(client, root, worker):
    queued = root.spawn_task("Mend a.py", max_attempts=1)
    attempt = take(client, group_id=root.id, runner={"merge_into": "agents"})
    ending = {"ending": "doubted", "text": "A skip.", "doubts": [{"text": "A skip."}]}
    client.invoke(operations.FINISH_ATTEMPT, attempt.id, ending)
    return root, {"task_id": str(queued.task_id)}


def done_task(client, root, worker):
    job = client.create_job([{"name": "a", "goal": "Go"}])
    take(client, group_id=job.id).worker_complete("Done")
    return job, {"task_id": str(job.all_tasks()[0].task_id)}


def held_queue(client, root, worker):
    lander = {"queue": "a" * 32, "holder": str(root.id)}
    client.invoke(operations.HOLD_QUEUE, None, lander | {"seconds": 0})
    return root, lander


def loaded_job(**arguments):
    return lambda client, root, worker: (client.create_job([{"name": "a", "goal": "Go"}]), arguments)


def just(**arguments):
    return lambda client, root, worker: (root, arguments)


COMMIT = "a" * 40
MISSION = "/mission Mend a.py\nRubric: Its tests pass"
# What chance cannot supply. Each prepares a new group, and gives the session to act as and true arguments.
PREPARATIONS = {
    "coordination": just(operation="listUnits", arguments={}),
    "run_command": just(text=MISSION),
    "get_mission": started_mission,
    "hold_mission": lambda *group: (started_mission(*group)[0], {"holder": str(group[1].id), "seconds": 1}),
    "create_job": just(tasks=[{"name": "a", "goal": "Go"}]),
    "renew_lease": leased_session,
    "release_lease": leased_session,
    "append_log": landing(),
    "record_check": landing(),
    "get_attempt": landing(),
    "finish_attempt": landing(ending="failed", text="It broke.", doubts=[], notes_shared={}, usage=None),
    "get_lessons": landing(),
    "draw_lessons": landing(failure="It failed.\n$ make\nError: no rule"),
    "queue_to_land": landing(paths=["a.py"]),
    "watch_queue": landing(),
    "leave_queue": landing(),
    "start_landing": landing(commit=COMMIT),
    "record_round_check": unchecked_round,
    "record_flaky": landing(),
    "start_batch": held_queue,
    "give_verdicts": held_queue,
    "get_open_round": open_round,
    "record_own_verdict": open_round,
    "accept_task": doubted_task,
    "pause_job": loaded_job(),
    "resume_job": loaded_job(),
    "amend_job": loaded_job(tasks=[{"name": "b", "goal": "Go"}]),
    "drop_task": done_task,
    "replace_checks": loaded_job(),
    "hold_audit": loaded_job(runner={}),
    "list_done_tasks": loaded_job(),
    "finish_audit": loaded_job(),
    "add_schedule": just(
        cron="0 0 29 2 *", zone="UTC", name="a", job={"tasks": [{"name": "a", "goal": "Go"}]}
    ),
    "remove_schedule": added_schedule,
    "run_schedule": added_schedule,
    "read_topic": lambda *group: (remembered_note(*group)[0], {"topic": "billing"}),
    "forget_topic": remembered_note,
    "remove_agent": defined_agent,
    "expand_note": shared_note,
    "retract_note": shared_note,
    "find_subtask": lambda client, root, worker: (root, {"task": str(worker.id), "group_id": str(root.id)}),
    "tell_task": blocked_task,
    "retry_tasks": blocked_task,
    "cancel_task": blocked_task,
    "unblock_task": blocked_task,
    "page_task": blocked_task,
    "page_unit": created_unit,
    "page_act_on_task": seen_task,
    "page_act_on_mission": seen_mission,
    "page_retract": shared_note,
    "page_review": blocked_task,
    "page_act_on_job": loaded_job(control="pause"),
    "page_forget": note_to_forget,
}


@pytest.mark.parametrize("operation", operations.OPERATIONS.values(), ids=operations.OPERATIONS)
@pytest.mark.long
def test_generated_requests_get_the_answers_that_the_document_promises(tenant, client, openapi, operation):
    described, statuses = openapi[operation.path][operation.method], set()

    def acting(root, worker):
        return worker if operation.name.startswith("worker_") else root

    def send(case, session):
        if "{session_id}" in operation.path:
            case.path_parameters = {"session_id": str(session.id)}
        for arguments in (case.body, case.query):
            if isinstance(arguments, dict) and "wait_seconds" in operation.arguments.model_fields:
                arguments["wait_seconds"] = 0
        if "wait_seconds" in operation.arguments.model_fields and not isinstance(case.body, dict):
            case.body, case.media_type = {"wait_seconds": 0}, "application/json"
        response = case.call(headers={"Authorization": f"Bearer {tenant.api_key}"})
        statuses.add(response.status_code)
        checks = [
            schemathesis.checks.not_a_server_error,
            status_code_conformance,
            response_schema_conformance,
        ]
        case.validate_response(response, checks=checks)

    @seeded(10)
    @given(data=st.data())
    def send_anything(session, data):
        modes = list(GenerationMode) if operation.arguments.model_fields else [GenerationMode.POSITIVE]
        send(data.draw(described.as_strategy(generation_mode=data.draw(st.sampled_from(modes)))), session)

    @seeded(3)
    @given(case=described.as_strategy(generation_mode=GenerationMode.POSITIVE))
    def send_what_should_succeed(session, true_arguments, case):
        if true_arguments and operation.method == "POST":
            generated = case.body if isinstance(case.body, dict) else {}
            case.body, case.media_type = generated | true_arguments, "application/json"
        elif true_arguments:
            case.query = (case.query or {}) | true_arguments
        send(case, session)

    root, worker = form_group(client, 1)
    worker.share("FACT", "a.py is slow")
    send_anything(acting(root, worker))
    if not statuses & SUCCESSES:
        group, prepare = form_group(client, 1), PREPARATIONS.get(operation.name)
        send_what_should_succeed(*(prepare(client, *group) if prepare else (acting(*group), {})))

    assert not statuses & {401, 403}, "The cases must get as far as the operation."
    assert statuses & SUCCESSES, (
        f"{operation.name} never succeeded: it answered {sorted(statuses)}. "
        "If it needs an id or a state that chance cannot supply, add it to PREPARATIONS."
    )


@seeded(150)
@given(
    st.fixed_dictionaries(
        {
            "type": st.sampled_from(["FACT", " claim", "Result", "FAIL"]) | SCALARS,
            "content": spliced("outcome=a", "| Evidence = b", " |risk=c", "|", "x" * 190) | JSON,
        },
        optional={"key": spliced("/", "./", "src", "\\", "..") | JSON, "ref": st.none() | JSON},
    )
    | JSON
)
def test_any_note_is_refused_or_read_into_a_form_that_reads_as_itself(note):
    draft = read_draft(note)

    if isinstance(draft, Draft):
        assert 0 < len(storable_text(draft.content)) <= draft.type.max_chars
        assert len(draft.content.splitlines()) == 1
        assert read_draft(draft.model_dump(mode="json", exclude={"passages"})).content == draft.content
    else:
        assert draft.message.isascii()


@seeded(150)
@given(
    st.sampled_from(["/mission ", "/AUTO-research\n", "/miſſion ", ""]),
    spliced("Rubric:", "\r\n", "pause", "ſtatus"),
)
def test_any_command_is_refused_or_has_a_goal_and_a_rubric(opening, rest):
    with suppress(Invalid):
        command = read_command(opening + rest)
        if isinstance(command, Start):
            assert command.goal.strip()
            assert command.rubric.strip()


def test_letters_that_only_fold_to_a_commands_name_do_not_make_another_command():
    assert read_command("/miſſion Win Rubric: won").kind == "mission"
    assert read_command("/mission ſtatus") == "status"


@seeded(150)
@given(st.lists(st.from_regex(r"\d{0,21}", fullmatch=True) | TEXT, max_size=5).map("-".join))
def test_any_cursor_is_refused_or_gives_a_page(cursor):
    with suppress(Invalid):
        request = operations.READ_BOARD.parse({"cursor": cursor})
        assert read_page([], request, datetime.now(UTC), 100).next is None


def near(schema, name=""):
    """Values of a schema's shape, in which any part may be something else."""
    if "enum" in schema:
        shaped = st.sampled_from(schema["enum"])
    elif "properties" in schema:
        shaped = st.fixed_dictionaries({key: near(each, key) for key, each in schema["properties"].items()})
    elif "items" in schema:
        shaped = st.lists(near(schema["items"]), min_size=1, max_size=2)
    else:
        word, time = st.just("a"), st.just("2031-03-01T09:30Z")
        texts = (time | word if name.endswith("At") else word | time) | TEXT
        shaped = {"string": texts, "integer": st.integers(min_value=0)}.get(schema.get("type"), JSON)
    return st.integers(0, 9).flatmap(lambda roll: JSON if roll == 9 else shaped)


@pytest.mark.parametrize("name", LEDGER_OPERATIONS)
@pytest.mark.long
def test_any_envelope_is_refused_or_parsed_and_the_service_answers_it(http, name):
    statuses = set()

    @seeded(15)
    @given(near(inline_schema(LEDGER_OPERATIONS[name])), st.uuids().map(str))
    def fuzz(arguments, request_id):
        with suppress(Invalid):
            envelope = {"operation": name, "arguments": arguments, "requestId": request_id}
            assert parse_call(envelope).operation == name
            answer = http.post("/v1/coordination", content=write_json(envelope))
            assert answer.status_code in (200, 404, 409, 422)
            statuses.add(answer.status_code)

    fuzz()

    assert statuses - {422}, f"No envelope for {name} got as far as the ledger's tables."


@seeded(150)
@given(st.binary(max_size=20) | spliced("{", "}", "[", '"', "\\u", "1e999", "9" * 5000, "NaN", ":"))
def test_any_body_is_refused_or_can_travel_to_a_worker(body):
    with suppress(Invalid):
        value = read_json(body)
        assert read_json(write_json(value)) == value


@seeded(150)
@given(
    st.from_regex(
        r"\d{4}-[01]\d-[0-3]\dT[0-2]\d:[0-5]\d(:[0-6]\d(\.\d+)?)?(Z|[+-][0-2]\d:[0-5]\d)", fullmatch=True
    )
)
def test_any_time_is_refused_or_respelt_in_a_form_that_stays_as_it_is(text):
    try:
        respelt = in_utc(text)
    except ValueError:
        return
    assert in_utc(respelt) == respelt


@seeded(150)
@given(st.datetimes(datetime(2, 1, 1), datetime(9998, 1, 1)), st.integers(-1439, 1439))  # noqa: DTZ001
def test_a_time_in_any_zone_names_the_instant_that_python_reads(moment, minutes):
    zoned = moment.replace(tzinfo=timezone(timedelta(minutes=minutes)))

    assert in_utc(zoned.isoformat()) == timestamp(zoned)
