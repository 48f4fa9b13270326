"""Ends what a killed test run started. Its servers lead their own sessions, so no signal reaches them."""

import select
import subprocess
import sys
from collections import defaultdict
from contextlib import contextmanager, suppress

import psutil

SECONDS_BETWEEN_LOOKS = 2


@contextmanager
def ended_with_this_process():
    """A watcher notes this process's descendants, and kills them when its input closes."""
    with subprocess.Popen([sys.executable, "-P", __file__], stdin=subprocess.PIPE, start_new_session=True):
        yield


def with_descendants(processes):
    """Those that still run. psutil knows a process by its start too, so an id that is used again is safe."""
    running, children = set(), defaultdict(list)
    for process in psutil.process_iter(["ppid"]):
        running.add(process)
        children[process.info["ppid"]].append(process)
    family = list(processes & running)
    for process in family:
        family += children.pop(process.pid, ())
    return set(family)


def watch():
    watcher = psutil.Process()
    run = watcher.parent()
    family = with_descendants({run})
    while not select.select([sys.stdin], [], [], SECONDS_BETWEEN_LOOKS)[0]:
        family = with_descendants(family)
    for process in with_descendants(family) - {run, watcher}:
        with suppress(psutil.Error):
            process.kill()


if __name__ == "__main__":
    watch()
