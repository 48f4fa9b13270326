"""Runs every rule over a change."""

from collections.abc import Mapping, Sequence

from fanboard.runner.doubts.answers import Answers, shadowing
from fanboard.runner.doubts.conventions import is_a
from fanboard.runner.doubts.gutting import Gutting
from fanboard.runner.doubts.markers import added_markers
from fanboard.runner.doubts.source import read
from fanboard.runner.doubts.values import Doubt, FileChange, Task


def doubts_in(changes: Sequence[FileChange], task: Task, tests: Mapping[str, str]) -> list[Doubt]:
    """The shortcuts that the text shows, by path. `tests` holds test files as they were before the change."""
    edits = [edit for change in changes if not is_a("generated", change.path) and (edit := read(change))]
    doubts = [
        *added_markers(edits, task),
        *Gutting(changes, edits, task).doubts(),
        *Answers(edits, task, tests).doubts(),
        *shadowing(edits, tests),
    ]
    return sorted(dict.fromkeys(doubts), key=lambda each: each.path)
