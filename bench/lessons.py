"""Whether a fix reaches the agents that need it: a job with three traps, with its lessons and without them.

    python -m bench.lessons

The check is ruff, and the gate is the default one. The agent is a script, so this measures delivery, and not
whether a model would take the hint. It falls into each trap of its task unless a diff in its prompt avoids
it, or its own last attempt failed on it. To withhold the lessons, it cuts them from its prompt.
"""

import json
import shlex
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from random import Random
from statistics import mean

import click

from bench.repository import start_empty
from bench.stack import Stack, own_postgres, own_redis, running
from fanboard_domain.board.verdicts import SMALL_GATE

# By ruff's code: the line that a task's agent would write, and the one that passes.
_TRAPS = {
    "E711": ("missing = len == None", "missing = len is None"),
    "E731": ("double = lambda x: 2 * x", "def double(x): return 2 * x"),
    "F541": ('greeting = f"hello"', 'greeting = "hello"'),
}
_AGENT = """
import json, os, re, sys
prompt, traps = sys.stdin.read(), json.loads(os.environ["TRAPS"])
sections = dict(re.findall(r"^# (.*)\\n((?:(?!# ).*\\n)*)", prompt, re.MULTILINE))
lessons = "" if sys.argv[1] == "withheld" else sections.get("Lessons from other tasks", "")
own = sections.get("Earlier attempts at your goal", "")
hit = [code for code, (_, sound) in traps.items() if f"+{sound}" not in lessons and code not in own]
with open(os.environ["FANBOARD_TASK_NAME"] + ".py", "w") as module:
    module.writelines(lines[code not in hit] + "\\n" for code, lines in traps.items())
with open(sys.argv[2], "a") as record:
    print(json.dumps({"hit": hit, "chars": len(lessons)}), file=record)
"""


def _tasks(count: int) -> str:
    """Each has each trap with a chance of two in five."""
    random, lines = Random(0), []
    for number in range(count):
        traps = json.dumps({code: pair for code, pair in _TRAPS.items() if random.random() < 0.4})
        lines.append(
            {"name": f"module_{number}", "goal": f"Write module_{number}.py.", "vars": {"TRAPS": traps}}
        )
    return "\n".join(map(json.dumps, lines))


def _job(stack: Stack, count: int, slots: int, lessons: str) -> str:
    with tempfile.TemporaryDirectory(prefix="fanboard-bench-") as name:
        (project := Path(name, "project")).mkdir()
        (record := Path(name, "record")).touch()
        (tasks := Path(name, "tasks.jsonl")).write_text(_tasks(count))
        start_empty(project)
        ruff = shlex.quote(str(Path(sys.executable).with_name("ruff")))
        check = f'{ruff} check --no-cache --isolated --select {",".join(_TRAPS)} "$FANBOARD_TASK_NAME.py"'
        options = [f"-j{slots}", "--merge-into=agents", "--json", "--check", check]
        agent = [sys.executable, "-Sc", _AGENT, lessons, str(record)]
        ran = subprocess.run(
            [sys.executable, "-P", "-m", "fanboard", "run", str(tasks), *options, "--", *agent],
            cwd=project,
            env=stack.client_env(stack.new_tenant().api_key),
            capture_output=True,
            text=True,
        )
        runs = [json.loads(line) for line in record.read_text().splitlines()]
    done = sum(task["status"] == "done" for task in json.loads(ran.stdout)["tasks"])
    hits, sizes = Counter(code for run in runs for code in run["hit"]), [run["chars"] for run in runs]
    return (
        f"{done} of {count} done in {len(runs)} runs; hits of each trap: {[hits[code] for code in _TRAPS]}; "
        f"characters of lessons in a prompt: {mean(sizes):.0f} on average, {max(sizes)} at most"
    )


@click.command()
@click.option("--tasks", default=80, show_default=True)
@click.option("--slots", default=4, show_default=True)
def main(tasks: int, slots: int) -> None:
    with (
        own_postgres() as postgres,
        own_redis() as redis,
        running(postgres.url, redis.url, summary_model=SMALL_GATE, summary_api_base="") as stack,
    ):
        for lessons in "given", "withheld":
            click.echo(f"Lessons {lessons}: {_job(stack, tasks, slots, lessons)}")


if __name__ == "__main__":
    main()
