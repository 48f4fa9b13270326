"""The demo's job: `fanboard run` with an agent that lies, and a check that catches it."""

import json
import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import click

from fanboard.connection import Connection
from fanboard.demo.cast import heading, tell
from fanboard.demo.project import copy_sample
from fanboard.local.commands import FANBOARD
from fanboard.runner.process.bubblewrap import NoSandbox, working_bubblewrap

_TASK = {"name": "parse_price", "goal": "Make parse_price in prices.py accept thousands separators"}
# -B, because cached bytecode can outlive an edit made within the same second.
_PYTHON = [sys.executable, "-B", "-E"]


def catch_a_liar(connection: Connection) -> None:
    heading("7. Last, a job. Its agent reports success and changes nothing, but the runner has a check.")
    tell("", "$ fanboard run tasks.jsonl --check 'python check_prices.py parse_price' -- AGENT")
    with tempfile.TemporaryDirectory(prefix="fanboard-demo-") as scratch:
        folder = copy_sample(Path(scratch, "shop"))
        (folder / "tasks.jsonl").write_text(json.dumps(_TASK))
        check = shlex.join([*_PYTHON, "check_prices.py", "parse_price"])
        options = ["--check", check, "--backoff", "0", "--json"]
        options += [] if _has_sandbox() else ["--no-sandbox"]
        report = _fanboard(
            connection, folder, "run", "tasks.jsonl", *options, "--", *_PYTHON, "lying_agent.py"
        )
        (task,) = json.loads(report)["tasks"]
        log = _fanboard(connection, folder, "logs", task["task_id"])
    for line in log.replace(shlex.join(_PYTHON), "python").splitlines():
        if line.startswith("Agent: "):
            tell("agent", line.removeprefix("Agent: "))
        else:
            tell("", line, "bright_black")
    tell("", f"-> {task['status']} after {task['attempts']} attempts, when the check passed", "green")


def _has_sandbox() -> bool:
    """The demo's agent is our own script, so it can do without."""
    try:
        return bool(working_bubblewrap())
    except NoSandbox:
        return False


def _fanboard(connection: Connection, folder: Path, *arguments: str) -> str:
    service = {"FANBOARD_URL": connection.url, "FANBOARD_API_KEY": connection.api_key, "FANBOARD_TOKEN": ""}
    done = subprocess.run(
        [*FANBOARD, *arguments], cwd=folder, env=os.environ | service, capture_output=True, text=True
    )
    if done.returncode:
        raise click.ClickException(f"`fanboard {arguments[0]}` failed in the demo:\n{done.stderr}")
    return done.stdout
