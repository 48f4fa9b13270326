"""`fanboard up`, installed from the wheel. A stack takes seconds to start, so most stories share one."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import httpx
import psutil
import pytest

from fanboard.connection import Connection
from fanboard.local.child import Child
from fanboard.local.ports import HOST, free_port
from fanboard.local.state import Process, State
from tests.running import Fanout, answers, environment, eventually, fanboard, stub_model
from tests.stack import bearer
from tests.work import ScriptedModel

pytestmark = pytest.mark.long
NOTE = "The pool size is set in config/db.toml:12."
SCRIPT = f"""
import sys
from fanboard.client import Client

with Client() as client:
    worker = client.session(client.create_session().spawn_worker("Look around."))
    assert worker.share("FACT", {NOTE!r}).admitted
print(worker.id, *sys.modules)
"""


class Up(Child):
    """Started with PYTHONPATH=. in a folder that has modules of its own, named as Fanboard's are."""

    def __init__(self, installed, folder, settings):
        self.home, self._folder, self._installed = folder / "a home", folder, installed
        for name in ("tasks.py", "store.py", "verifier.py", "beat_schedule.py"):
            (folder / name).write_text("raise SystemExit('the user\\'s module was imported')")
        command = [installed / "fanboard", "up", "--port", "0"]
        env = environment(home=self.home, **settings) | {"PYTHONPATH": "."}
        super().__init__("up", command, folder / "up.log", env)

    def spawn(self):
        self._spawn(self._command, cwd=self._folder)

    def start(self):
        self.spawn()
        eventually(lambda: "is ready" in self.output() or not self.pid)
        assert self.pid, self.output()

    def run(self, program, *arguments):
        """Run an installed program in the same folder, told nothing but the home."""
        command, env = [self._installed / program, *arguments], environment(home=self.home)
        env["PYTHONPATH"] = "."
        done = subprocess.run(command, cwd=self._folder, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    @property
    def connection(self):
        return Connection.model_validate_json((self.home / "connection.json").read_text())

    def family(self):
        found = []
        for each in psutil.Process(self.pid).children(recursive=True):
            with suppress(psutil.NoSuchProcess):  # PostgreSQL's come and go.
                found.append(Process.of("", each.pid))
        return found

    def status(self):
        listed = json.loads(fanboard("status", "--json", home=self.home).stdout)
        return {each["name"]: each["pid"] for each in listed}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    with stub_model(tmp_path_factory.mktemp("model")) as settings:
        yield settings


@pytest.fixture(scope="module")
def up(installed, tmp_path_factory, model):
    up = Up(installed, tmp_path_factory.mktemp("up"), model)
    try:
        up.start()
        yield up
    finally:
        up.stop()


@pytest.fixture
def another(installed, tmp_path, model):
    with ExitStack() as cleanup:

        def make(**settings):
            up = Up(installed, tmp_path, model | settings)
            cleanup.callback(up.stop)
            return up

        yield make


@pytest.fixture
def fanout(up):
    fanout = Fanout(up.connection.url, up.connection.api_key)
    assert fanout.share(NOTE)["admitted"]
    return fanout


def test_ready_stack_prints_a_link_that_signs_in_and_keeps_its_files_private(up, fanout):
    assert f"{fanout.url}/ui/#key={fanout.api_key}" in up.output()
    for name in ("connection.json", "api_key", "stack.json", "redis.conf"):
        assert (up.home / name).stat().st_mode & 0o777 == 0o600


def test_status_lists_the_five_processes_which_listen_only_on_loopback(up):
    pids = up.status()
    assert list(pids) == ["postgres", "redis", "api", "worker", "verifier", "beat"]
    sockets = [each for pid in pids.values() for each in psutil.Process(pid).net_connections("tcp")]
    assert [each.laddr.ip for each in sockets if each.status == psutil.CONN_LISTEN] == [HOST] * 3


def test_operator_s_commands_find_the_running_stack(up):
    assert json.loads(fanboard("tenant", "create", "acme", home=up.home).stdout)["tenant"] == "acme"


def test_demo_plays_on_the_running_stack_and_ends_with_a_link_to_its_page(up):
    story, link = up.run("fanboard", "demo", "--no-stay").strip().split("This fan-out, live: ")

    assert re.search(r"All checks pass\..*FAILED parse_price.*0 failed.*done after 2 attempts", story, re.S)
    url, session, api_key = re.fullmatch(r"(.*)/ui/boards/(.*)#key=(.*)", link).groups()
    with bearer(url, api_key) as http:
        assert http.get(link).text == http.get("/ui/").text
        assert "<title>Fanboard" in http.get(link).text
        board = http.get(f"/v1/sessions/{session}/page/board").json()
    assert url == up.connection.url
    assert (board["fanout"]["title"], board["fanout"]["counts"]) == ("Demo: mend prices.py", {"done": 3})
    assert {"FAIL", "RESULT"} <= {note["type"] for note in board["notes"]}


def test_demo_fails_soon_when_the_provider_refuses_the_key_and_leaves_nothing_running(up):
    with ScriptedModel() as provider, bearer(up.connection.url, up.connection.api_key) as http:
        provider.reply = lambda messages: 401
        threading.Thread(target=provider.serve_forever, args=[0.01], daemon=True).start()
        endpoint = f"http://{HOST}:{provider.server_port}/v1"
        up.run("fanboard", "tenant", "set-model", "default", "openai/strict", "--api-base", endpoint)
        try:
            started = time.monotonic()
            done = fanboard("demo", "--no-stay", home=up.home)
            seconds = time.monotonic() - started
        finally:
            provider.shutdown()
            up.run("fanboard", "tenant", "set-model", "default", "default")
        latest = http.get("/v1/page/fanouts?ended=true").json()["items"][0]

    assert (done.returncode, seconds < 45) == (1, True)
    assert "The call to openai/strict failed with AuthenticationError" in done.stderr
    for advice in ("FANBOARD_SUMMARY_API_KEY", "fanboard doctor", str(up.home / "logs" / "verifier.log")):
        assert advice in done.stderr
    assert (latest["status"], latest["counts"]) == ("cancelled", {"cancelled": 3})


def test_demo_starts_and_stops_a_stack_of_its_own_and_says_how_to_get_its_page_back(
    installed, model, tmp_path
):
    port = free_port()
    command, env = [installed / "fanboard", "demo", "--port", str(port)], environment(home=tmp_path, **model)

    done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)

    assert done.returncode == 0, done.stderr
    assert "rejected (claim_held)" in done.stdout
    assert f"fanboard up --port {port}` and open: http://{HOST}:{port}/ui/boards/" in done.stdout
    assert done.stdout.strip().endswith(f"#key={(tmp_path / 'api_key').read_text()}")
    assert "demo --stay" in done.stdout
    assert "live:" not in done.stdout
    assert State.read(tmp_path) is None
    assert not answers(f"http://{HOST}:{port}/healthz")


def test_user_s_script_and_the_cli_find_the_stack_and_the_client_stays_light(up):
    script = up.home.with_name("script.py")
    script.write_text(SCRIPT)
    session, *loaded = up.run("python", script).split()
    assert not {"celery", "litellm", "sqlalchemy", "store", "tasks"} & set(loaded)
    assert "config/db.toml:12" in up.run("fanboard", "read", "--session", session)


def test_second_supervisor_of_a_home_is_refused_and_disturbs_nothing(up, model):
    before = up.status()
    second = fanboard("up", "--port", "0", home=up.home, **model)
    assert second.returncode == 1
    assert f"already running in {up.home} (process {up.pid})" in second.stderr
    assert up.status() == before
    assert answers(f"{up.connection.url}/readyz")


def test_every_child_comes_back_after_being_killed(up, fanout):
    before = up.status()
    for pid in before.values():
        os.kill(pid, signal.SIGKILL)
    eventually(lambda: len(set(up.status().values()) - set(before.values())) == len(before))
    eventually(lambda: answers(f"{fanout.url}/readyz"))
    assert fanout.share("The cache is set up in app/cache.py:3.")["admitted"]
    assert NOTE in fanout.notes()


def test_killed_supervisor_is_succeeded_with_its_data_and_key_and_without_its_orphans(up, fanout):
    orphans = up.family()
    os.kill(up.pid, signal.SIGKILL)
    eventually(lambda: not up.pid)
    assert "lost its supervisor" in fanboard("status", home=up.home).stdout
    up.start()
    assert [orphan for orphan in orphans if orphan.alive] == []
    assert up.connection.api_key == fanout.api_key
    assert fanout.notes(up.connection.url) == [NOTE]


def test_second_home_serves_a_backup_from_the_user_s_own_database_and_drains_when_interrupted(
    up, fanout, another, model, postgres, tmp_path
):
    url = postgres.new_database()
    assert fanboard("backup", tmp_path / "saved", home=up.home).returncode == 0
    assert fanboard("restore", tmp_path / "saved", database_url=url).returncode == 0
    second = another(database_url=url)
    second.home.mkdir()
    (second.home / "api_key").write_text("of another database")
    second.start()
    assert list(second.status()) == ["redis", "api", "worker", "verifier", "beat"]
    assert fanout.notes(second.connection.url) == [NOTE]

    family, writer = second.family(), Fanout(second.connection.url, second.connection.api_key)
    stub = httpx.Client(base_url=model["summary_api_base"].removesuffix("/v1"), timeout=60, trust_env=False)
    with stub, ThreadPoolExecutor() as pool:
        calls = stub.get("/stats").json()["calls"]
        stub.post("/control", json={"mode": "hang"})
        under_way = pool.submit(writer.share, NOTE)
        eventually(lambda: stub.get("/stats").json()["calls"] > calls)
        os.kill(second.pid, signal.SIGINT)
        eventually(lambda: not answers(f"{writer.url}/healthz"))
        stub.post("/control", json={"mode": "ok"})
        assert under_way.result()["admitted"]
    eventually(lambda: not second.pid)
    assert second.exit_code == 0
    assert [each for each in family if each.alive] == []
    assert not (second.home / "connection.json").exists()
    assert second.status() == {}
    assert postgres.pid
    assert answers(f"{fanout.url}/readyz")


def test_signal_during_the_start_leaves_nothing_behind(another, postgres):
    second = another(database_url=postgres.new_database())
    second.spawn()
    eventually(lambda: "Starting the API" in second.output())
    children = State.read(second.home).children
    second.stop()
    assert second.exit_code == 0
    assert children
    assert [each for each in children if each.alive] == []
    assert not (second.home / "connection.json").exists()


def test_taken_port_is_refused_before_anything_starts(tmp_path, model):
    with socket.create_server((HOST, 0)) as taken:
        port = taken.getsockname()[1]
        done = fanboard("up", "--port", port, home=tmp_path, **model)
    assert done.returncode == 1
    assert f"Cannot listen on port {port}: address already in use. Choose another" in done.stderr
    assert not (tmp_path / "postgres").exists()


def test_unreachable_database_is_named_and_the_private_redis_is_stopped(tmp_path, model):
    with socket.socket() as closed:
        closed.bind((HOST, 0))
        url = f"postgresql://fanboard@{HOST}:{closed.getsockname()[1]}/fanboard"
        done = fanboard("up", "--port", "0", home=tmp_path, database_url=url, **model)
    assert done.returncode == 1
    assert "could not be migrated" in done.stderr
    assert "ready to exit" in (tmp_path / "logs" / "redis.log").read_text()


@pytest.mark.parametrize("setting", ["summary_model", "round_model"])
def test_local_model_other_than_the_gate_is_refused_before_anything_starts(tmp_path, setting):
    done = fanboard("up", "--port", "0", home=tmp_path, **{setting: "local/some/model"})
    assert done.returncode == 1
    assert "cannot run local/some/model" in done.stderr
    assert "Ollama" in done.stderr
    assert not (tmp_path / "postgres").exists()


def test_supervisor_imports_none_of_the_large_libraries():
    program = "import sys, fanboard.cli.operator.stack, fanboard.local.stack, fanboard_llm.gate.base\n"
    program += "print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"celery", "fastapi", "litellm", "onnxruntime", "rattler", "sqlalchemy"} & set(loaded)


@pytest.mark.skipif(sys.platform != "linux", reason="Other systems do not hold a port back.")
def test_free_port_is_not_given_twice_and_a_server_can_take_it():
    ports = [free_port() for _ in range(500)]

    assert len(set(ports)) == len(ports)
    socket.create_server((HOST, ports[0])).close()
