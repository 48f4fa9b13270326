"""Make a git repository of 40 modules that need migrating, and a file of tasks beside it.

python make_project.py FOLDER
"""

import json
import subprocess
import sys
from pathlib import Path

MODULE = """from clock import {clock}


def stamp():
    return "{name} " + {clock}()
"""
TEST = """import {name}

if {name}.stamp() != "{name} 12:00 UTC":
    raise SystemExit("{name}.py still uses local_now")
"""
CLOCK = """def local_now():
    return "12:00"


def utc_now():
    return "12:00 UTC"
"""

# Each of these is named for what agent.py does when it gets that module.
TROUBLE = ["liar", "quitter", "test_editor", "hangs_once", "rate_limited", "after_liar"]
MODULES = [*TROUBLE, *(f"changelog_{n}" for n in range(6)), *(f"module_{n:02}" for n in range(28))]


def task(name):
    line = {"name": name, "goal": f"Move {name}.py from local_now to utc_now.", "vars": {"MODULE": name}}
    extras = {"hangs_once": {"timeout_seconds": 15}, "after_liar": {"after": ["liar"]}}
    return line | {"max_attempts": 2} | extras.get(name, {})


def main(folder):
    project = folder / "project"
    (project / "tests").mkdir(parents=True)
    files = {"clock.py": CLOCK, "CHANGES": "Changes\n", ".gitignore": "__pycache__/\n"}
    files["tests/__init__.py"] = ""  # Without it, Python prefers any installed package called `tests`.
    for name in MODULES:
        files[f"{name}.py"] = MODULE.format(name=name, clock="local_now")
        files[f"tests/test_{name}.py"] = TEST.format(name=name)
    for name, text in files.items():
        (project / name).write_text(text)
    (folder / "tasks.jsonl").write_text("".join(json.dumps(task(name)) + "\n" for name in MODULES))

    git = [
        "git",
        "-c",
        "user.name=Example",
        "-c",
        "user.email=example@example.com",
        "-c",
        "commit.gpgsign=false",
    ]
    for words in ["init", "--initial-branch", "main"], ["add", "."], ["commit", "--message", "Start"]:
        subprocess.run([*git, *words], cwd=project, check=True, stdout=subprocess.DEVNULL)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
