"""Running a program as a user would."""

import subprocess
import sys


def python(*arguments, env, **options):
    """What it printed. Without `-P`, a module in the current folder could stand in for the one meant."""
    command = [sys.executable, "-P", *map(str, arguments)]
    done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=150, **options)
    assert done.returncode == 0, f"{done.stdout}{done.stderr}"
    return done.stdout


def fanboard(*arguments, env, **options):
    return python("-m", "fanboard", *arguments, env=env, **options)
