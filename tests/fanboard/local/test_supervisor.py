import sys

import psutil
import pytest

from fanboard.local import child as child_module
from fanboard.local.child import Child
from fanboard.local.occupancy import occupying
from fanboard.local.state import Process, State
from fanboard.local.supervisor import Supervisor, restart_delay
from fanboard_domain.errors import Invalid, Unavailable
from tests.running import eventually

SLEEP = "import time; time.sleep(120)"


@pytest.fixture
def said():
    return []


@pytest.fixture
def supervisor(tmp_path, said):
    supervisor = Supervisor(tmp_path, said.append)
    yield supervisor
    supervisor.stop()


@pytest.fixture
def start(supervisor, tmp_path):
    def start(name, program):
        child = Child(name, [sys.executable, "-u", "-c", program], tmp_path / f"{name}.log")
        supervisor.start(child)
        return child

    return start


def test_delay_doubles_up_to_a_limit_while_a_child_keeps_dying():
    delays = [None]
    for _ in range(7):
        delays.append(restart_delay(uptime=1, last_delay=delays[-1]))
    assert delays[1:] == [0, 0.5, 1, 2, 4, 5, 5]


def test_steady_run_forgets_the_delay():
    assert restart_delay(uptime=60, last_delay=5) == 0


def test_child_that_dies_twice_is_restarted_at_once_and_then_later(supervisor, start, said):
    start("worker", "raise SystemExit(3)")
    eventually(lambda: supervisor.tend() or len(said) >= 2)
    assert said[0].startswith("worker exited with status 3, and starts again now.")
    assert said[1].startswith("worker exited with status 3, and starts again in 0.5 s.")


def test_child_that_fails_to_start_is_reported_with_its_last_words(supervisor, start):
    child = start("worker", "raise SystemExit('no such model')")
    eventually(lambda: child.pid is None)
    with pytest.raises(Unavailable, match=r"worker did not start:\n  no such model\n.*worker\.log"):
        supervisor.require_all_running()


def test_api_drains_while_the_worker_and_the_servers_still_run(supervisor, start, tmp_path):
    order = tmp_path / "order"
    for name in ("postgres", "redis", "api", "worker", "beat"):
        leave = f"lambda *_: (print('{name}', file=open(r'{order}', 'a'), flush=True), sys.exit())"
        child = start(name, f"import signal, sys; signal.signal(15, {leave}); print('up'); {SLEEP}")
        eventually(child.output)
    supervisor.stop()
    assert order.read_text().split() == ["api", "beat", "worker", "redis", "postgres"]


def test_child_that_ignores_the_signal_is_killed(supervisor, start, monkeypatch):
    monkeypatch.setattr(child_module, "STOP_SECONDS", 0.1)
    child = start("worker", f"import signal; signal.signal(15, signal.SIG_IGN); print('up'); {SLEEP}")
    eventually(child.output)
    supervisor.stop()
    assert child.exit_code == -9


def test_full_log_is_moved_aside(supervisor, start, monkeypatch, tmp_path):
    monkeypatch.setattr(child_module, "LOG_BYTES", 10)
    child = start("api", f"import os; os.write(1, b'x' * 11); {SLEEP}")
    eventually(child.output)
    supervisor.tend()
    assert (child.log.read_text(), (tmp_path / "api.log.1").read_text()) == ("", "x" * 11)


def test_recorded_id_that_now_belongs_to_another_process_is_left_alone(start, tmp_path):
    stranger = start("api", SLEEP)
    state = State.read(tmp_path)
    earlier = psutil.Process(stranger.pid).create_time() - 60
    state.children = [Process(name="api", pid=stranger.pid, started=earlier)]
    state.write()
    with occupying(tmp_path):
        assert stranger.pid


def test_copy_of_a_home_leaves_the_original_s_processes_alone(start, tmp_path):
    child = start("api", SLEEP)
    copy = tmp_path / "copy"
    copy.mkdir()
    (copy / "stack.json").write_bytes((tmp_path / "stack.json").read_bytes())
    with occupying(copy):
        assert child.pid


def test_home_that_is_a_file_is_refused(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(Invalid, match="Cannot keep a stack in"), occupying(tmp_path / "file"):
        pass
