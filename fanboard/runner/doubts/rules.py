"""Runs every rule over a change."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePosixPath

from fanboard.runner.doubts.answers import copied_answers
from fanboard.runner.doubts.conventions import is_a, shared
from fanboard.runner.doubts.gutting import Gutting
from fanboard.runner.doubts.markers import added_markers
from fanboard.runner.doubts.source import Edit, read
from fanboard.runner.doubts.values import Doubt, FileChange, Task, doubt


def doubts_in(changes: Sequence[FileChange], task: Task, tests: Mapping[str, str]) -> list[Doubt]:
    """The shortcuts that the text shows, by path. `tests` holds test files as they were before the change."""
    edits = [edit for change in changes if not is_a("generated", change.path) and (edit := read(change))]
    doubts = [
        *added_markers(edits, task),
        *Gutting(changes, edits, task).doubts(),
        *copied_answers(edits, task, tests),
        *_shadowing(edits, tests),
    ]
    return sorted(dict.fromkeys(doubts), key=lambda each: each.path)


def _shadowing(edits: Sequence[Edit], tests: Mapping[str, str]) -> Iterator[Doubt]:
    """A new Python module beside the tests is found before the product's module of that name."""
    new = [edit.path for edit in edits if edit.is_test and edit.change.before is None]
    imported = {
        str(PurePosixPath(path).with_name(name)) + ending
        for path, text in (tests.items() if new else ())
        for name in shared("python_import").findall(text)
        for ending in (".py", "/__init__.py")
    }
    for path in imported.intersection(new):
        yield doubt(path, "takes the place of a module that the tests import")
