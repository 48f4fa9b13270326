import os
import signal
import subprocess
import sys

from fanboard.runner.process import keeper


def test_keeper_kills_its_program_and_exits_once_its_runner_has_died():
    theirs, ours = os.pipe()
    command = [sys.executable, "-I", "-S", keeper.__file__, str(theirs), "15", "sleep", "300"]
    process = subprocess.Popen(command, pass_fds=[theirs])
    try:
        os.close(theirs)
        os.close(ours)
        assert process.wait(30) == 128 + signal.SIGKILL
    finally:
        process.kill()
