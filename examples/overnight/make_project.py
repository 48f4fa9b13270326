"""Makes a project of twelve modules, in three teams' folders, with a job that moves them off `print`."""

import shutil
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent
TEAMS = ("billing", "orders", "search")

project = Path(sys.argv[1])
for team in TEAMS:
    (project / team).mkdir(parents=True)
    for number in range(4):
        call = 'print("started", end="")' if number == 3 else 'print("started")'
        (project / team / f"part_{number}.py").write_text(f"def start():\n    {call}\n")
(project / "CODEOWNERS").write_text("".join(f"/{team}/ @shop/{team}\n" for team in TEAMS))
for name in "job.toml", "agent.sh":
    shutil.copy(HERE / name, project)
identity = ["-c", "user.name=Example", "-c", "user.email=example@example.com", "-c", "commit.gpgsign=false"]
for command in ["init", "--initial-branch=main"], ["add", "."], ["commit", "--message", "Start"]:
    subprocess.run(["git", *identity, *command], cwd=project, check=True, capture_output=True)
