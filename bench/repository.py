"""Git, for the repositories that benchmarks make."""

import subprocess
from pathlib import Path

_GIT = ["git", "-c", "user.name=Bench", "-c", "user.email=bench@example.com", "-c", "commit.gpgsign=false"]


def git(folder: Path, *arguments: str) -> str:
    return subprocess.run([*_GIT, *arguments], cwd=folder, check=True, capture_output=True, text=True).stdout


def start_empty(folder: Path) -> None:
    git(folder, "init")
    git(folder, "commit", "--allow-empty", "--message", "Start")
