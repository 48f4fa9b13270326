"""`--each`: a task for each tracked file, or for each line on standard input."""

import asyncio
import re
import sys
from pathlib import Path

from fanboard.jobs.task_file import checked, text_of
from fanboard.jobs.task_rows import Rows, filled
from fanboard.runner.workspace.git import Git, GitError
from fanboard_domain.errors import Invalid
from fanboard_domain.work.jobs import JobTask

# What follows the path in `a.py:3:1: E501` and in `a.ts(3,1): error`.
_POSITION = re.compile(r":\d+(?::|\s|$)|\(\d+,\d+\):")


def read_each(each: str, goal: str) -> dict[str, JobTask]:
    """By each task's place, as `read_placed_tasks` gives them."""
    source, rows = ("standard input", _lines()) if each == "-" else ("--each", _files(each))
    return checked(source, filled(source, rows, goal))


def _files(glob: str) -> Rows:
    try:
        paths = asyncio.run(Git(Path.cwd()).names("ls-files", "--", f":(glob){glob}"))
    except GitError as error:
        raise Invalid(f"--each lists the files that git tracks, but {error}") from None
    # A submodule is listed too.
    if rows := {f"--each, {path}": {"FILE": path} for path in paths if not Path(path).is_dir()}:
        return rows
    raise Invalid(
        f"--each: no tracked file matches {glob!r}. * stays in one folder, and **/ crosses any number."
    )


def _lines() -> Rows:
    """A line that is repeated makes one task."""
    if sys.stdin is None or sys.stdin.isatty():
        raise Invalid(
            "--each - reads lines from a pipe, such as: git grep -l TODO | fanboard run --each - ..."
        )
    numbers = dict[str, int]()
    for number, line in enumerate(text_of("standard input", sys.stdin.buffer).split("\n"), 1):
        numbers.setdefault(line.strip(), number)
    return {
        f"standard input, line {number}": {"LINE": line, "FILE": _POSITION.split(line)[0]}
        for line, number in numbers.items()
        if line
    }
