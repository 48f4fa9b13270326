"""What the stories of spawned work share: taking it, moving its clocks, and a model that judges it."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from bench.model_stub import completion
from fanboard_domain import operations as ops
from fanboard_domain.board.verdicts import SummaryModel
from tests.groups import LAPSED, sql
from tests.stack import eventually


def take(client, **terms):
    """The session of the next attempt."""
    return client.session(client.take_work(**{"lease_seconds": 600, **terms}).session_id)


class Leased:
    """An attempt, as its runner sees it."""

    def __init__(self, client, runner):
        self.work = client.take_work(lease_seconds=600, runner=runner)
        self.client, self.session = client, client.session(self.work.session_id)

    def say(self, operation, **arguments):
        return self.client.invoke(operation, self.session.id, arguments)

    def check(self, status=0, commit=None):
        return self.say(
            ops.RECORD_CHECK, command="make test", exit_status=status, output="ran", commit=commit
        )

    def finish(self, ending, text="Why.", **more):
        return self.say(ops.FINISH_ATTEMPT, ending=ending, text=text, **more)

    def start_landing(self, commit):
        self.check(0, commit)
        self.say(ops.START_LANDING, commit=commit, summary="Mended.")

    def queue(self, *paths, candidate=None):
        return self.say(ops.QUEUE_TO_LAND, paths=paths, candidate=candidate)


def tasks(spawner):
    return {task.task_id: task for task in spawner.list_tasks().tasks}


def statuses(spawner):
    return [task.status for task in spawner.list_tasks().tasks]


def told(session, event_type):
    return [event.data for event in session.events(type=event_type)]


def tool_names(session):
    return {tool.name for tool in session.tools().tools}


def orchestrator(client, root):
    return client.session(root.delegate_task("Lead", role="orchestrator", wait_seconds=0).worker_id)


def lapse_lease(stack, session):
    sql(stack, f"UPDATE sessions SET lease_expires_at = {LAPSED} WHERE id = :id", id=session.id)


def end_grace(stack, root):
    sql(stack, "UPDATE subtasks SET available_at = created_at WHERE board_id = :id", id=root.id)


@contextmanager
def waiting(call, *arguments, **options):
    """Start a call that must not answer yet, and give its future."""
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(call, *arguments, **options)
        with pytest.raises(TimeoutError):
            future.result(0.2)
        yield future


def report(client, root, summary="pytest: 3 passed", metadata=None):
    """End a round with a verifier's evidence."""
    root.spawn_task("Check", verifier=True)
    take(client).worker_complete(summary, metadata)


def judged(root, rounds=1):
    return eventually(lambda: len((mission := root.mission()).rounds) == rounds and mission)


def verdict(name, feedback="See the log."):
    return {"verdict": name, "feedback": feedback}


class ScriptedModel(ThreadingHTTPServer):
    """It gives `answer` for a round and `note_verdict` for a note. A number is an HTTP status."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Completions)
        self.answer, self.note_verdict = verdict("satisfied"), lambda note: "admit"
        self.rounds, self.notes = [], []
        self.may_answer = threading.Event()
        self.may_answer.set()

    def reply(self, messages):
        asked = json.loads(messages[-1]["content"])
        if isinstance(asked, list):
            self.notes += asked
            return {note["id"]: self.note_verdict(note) for note in asked}
        answer = self.answer
        self.rounds.append(messages)
        self.may_answer.wait(60)
        return answer


class _Completions(BaseHTTPRequestHandler):
    def do_POST(self):
        answer = self.server.reply(
            json.loads(self.rfile.read(int(self.headers["Content-Length"])))["messages"]
        )
        body = json.dumps(completion(answer if isinstance(answer, str) else json.dumps(answer), 10)).encode()
        self.send_response(answer if isinstance(answer, int) else 200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def judge(stack, tenant):
    """The tenant's summary model."""
    with ScriptedModel() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        model = SummaryModel(name="openai/scripted", api_base=f"http://127.0.0.1:{server.server_port}/v1")
        stack.set_model(tenant, model)
        yield server
        sql(stack, "UPDATE missions SET evaluate_at = NULL WHERE tenant_id = :id", id=tenant.id)
        server.may_answer.set()
        server.shutdown()
