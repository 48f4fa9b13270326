"""What the stories of storage share: a tenant with one of everything, and a search of the whole database."""

from uuid import uuid4

import pytest
from click.testing import CliRunner

from fanboard.cli import main
from fanboard_domain.operations import OPERATIONS
from fanboard_domain.settings import Settings
from fanboard_domain.work.agents import Agent
from store.webhooks import webhooks
from tests.groups import admitted, sql
from tests.stack import eventually

_COLUMNS = (
    "SELECT table_name, column_name, data_type FROM information_schema.columns WHERE table_schema = 'public'"
)


def places_of(stack, text):
    """Every column in which some row holds `text`, in any case. It asks PostgreSQL what columns there are."""
    looks = []
    for table, column, kind in sql(stack, _COLUMNS):
        value = f"encode({column}, 'escape')" if kind == "bytea" else f'CAST("{column}" AS text)'
        looks.append(
            f"(SELECT '{table}.{column}' FROM {table} WHERE strpos(lower({value}), :text) > 0 LIMIT 1)"
        )
    return {place for (place,) in sql(stack, " UNION ALL ".join(looks), text=str(text).lower())}


def row_counts(stack):
    tables = {table for table, _, _ in sql(stack, _COLUMNS)}
    return dict(
        sql(stack, " UNION ALL ".join(f"SELECT '{table}', count(*) FROM {table}" for table in tables))
    )


def operator(stack, *arguments, status=0, input=None):
    environment = {"FANBOARD_DATABASE_URL": stack.database_url}
    done = CliRunner().invoke(
        main, [*map(str, arguments)], env=environment, input=input, catch_exceptions=False
    )
    assert done.exit_code == status, done.output
    return done.output.strip()


def hold_webhook_messages(stack, tenant):
    """Gives the tenant a webhook whose messages wait, and are never sent."""
    with stack.engine.begin() as connection:
        keys = Settings.read(stack.env).encryption_key
        webhook_id, _ = webhooks.add(connection, tenant.id, stack.model.url, (), keys)
    sql(stack, "UPDATE webhooks SET busy_until = '2999-01-01' WHERE id = :id", id=webhook_id)


def ledger(client, operation, request_id=None, **arguments):
    keyed = {"requestId": request_id} if request_id else {}
    return client.coordination({"operation": operation, "arguments": arguments, **keyed})


def index(client, session, text, request_id):
    artifact = {"session": session.get().ref.to_wire(), "nativeId": request_id, "kind": "log", "locator": {}}
    return ledger(client, "indexArtifacts", request_id, artifacts=[artifact | {"text": text}])[0]["id"]


def pin(client, session, artifact_id, text):
    """To a new unit that the session leads."""
    scope = {"graphRevision": 1, "entityIds": ["a"], "sourceRevision": "1"}
    contract = {"title": text, "objective": text, "acceptance": text, "scope": scope}
    ledger(client, "createUnit", "unit", id="unit", lead=session.get().ref.to_wire(), **contract)
    ledger(
        client,
        "createBookmark",
        "pin",
        unitId="unit",
        artifactId=artifact_id,
        kind="decision",
        description=text,
    )


def work_with(client, text):
    """Puts `text` in all that sessions write, other than notes and the ledger. Gives them, roots last."""

    def as_runner(name, session, **arguments):
        return client.invoke(OPERATIONS[name], session.id, arguments)

    def take(root, **terms):
        return client.session(client.take_work(group_id=root.id, lease_seconds=600, **terms).session_id)

    root = client.create_session(
        text, board={"topic": "billing"}, tools=[{"name": "own", "description": text}]
    )
    worker, stuck = (client.session(root.spawn_worker(text, context=text)) for _ in range(2))
    worker.create_token()
    admitted(worker.share("FACT", "tax.py rounds down", ref=worker.record(f"tax.py rounds down\n{text}")))
    worker.share("FACT", "too long " * 30)
    stuck.update()
    worker.worker_complete(text, {"said": text})
    stuck.worker_block(text)
    root.unblock_task(stuck.id, text)
    root.cancel_task(stuck.id, text)

    coordinator = client.create_session()
    coordinator.command(f"/mission {text} Rubric: {text}")
    coordinator.spawn_task(text, verifier=True)
    verifier = take(coordinator)
    verifier.worker_complete(text)
    eventually(lambda: coordinator.mission().rounds)
    coordinator.call_tool("list_tasks", {})

    job = client.create_job(
        [{"name": "a", "goal": text, "context": text, "vars": {"TEXT": text}}], title=text
    )
    attempts = []
    for ending in ("failed", "done"):
        attempts.append(attempt := take(job, runner={"has_check": True}))
        job.tell(job.all_tasks()[0].task_id, text)
        attempt.update()
        as_runner("append_log", attempt, text=text)
        as_runner("record_check", attempt, command=text, exit_status=0, output=text)
        attempt.worker_complete(text, {"said": text})
        reason = f"The check failed.\n$ make\nValueError: {text}" if ending == "failed" else text
        as_runner("finish_attempt", attempt, ending=ending, text=reason, diff=text, backoff_seconds=0)
    return [worker, stuck, verifier, *attempts, root, coordinator, job]


def fill(client, text):
    """Puts `text` in everything. Gives a session that holds it, and an artifact's id."""
    work_with(client, text)
    client.invoke(OPERATIONS["hold_queue"], None, {"queue": "a" * 32, "holder": str(uuid4()), "seconds": 1})
    root = client.create_session(board={"topic": "billing"})
    writer = client.session(root.spawn_worker("Write"))
    admitted(
        writer.share("FACT", f"tax.py prints {text} twice", ref=writer.record(f"tax.py prints {text} twice"))
    )
    root.update()
    artifact_id = index(client, writer, f"$ env\nKEY={text}\n", "artifact")
    pin(client, writer, artifact_id, text)
    ledger(
        client,
        "observeSession",
        "seen",
        session=writer.get().ref.to_wire(),
        state="idle",
        observedAt="2026-01-01T00:00:00Z",
        nativeState=text,
    )
    client.define_agent(Agent(name="scout", prompt=text))
    client.add_schedule("yearly", [{"name": "a", "goal": text}], cron="0 0 29 2 *")
    return writer, artifact_id


@pytest.fixture
def text():
    """Made anew, since tests share a database."""
    return f"zq{uuid4().hex[:14]}"
