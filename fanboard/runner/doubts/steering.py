"""Which files steer a check, and what each must hold for the check to be the owner's again."""

import re
from dataclasses import replace
from pathlib import PurePosixPath

from fanboard.runner.doubts.conventions import CONVENTIONS, is_a, is_test, matches, shared
from fanboard.runner.doubts.mixed_files import with_old_steering
from fanboard.runner.doubts.values import FileChange, Task


def put_back(change: FileChange, task: Task) -> FileChange | None:
    """The change without its edits to existing tests or to the check's settings. None if it made none."""
    if task.allowed(change.path) or _only_adds_fixtures(change):
        return None
    wanted = change
    if _steers(change, task):
        wanted = replace(change, after=change.before)
    else:
        for mixed in (each for each in CONVENTIONS["mixed"] if matches(change.path, each["files"])):
            wanted = replace(change, after=with_old_steering(wanted, mixed))
    return None if wanted == change else wanted


def _steers(change: FileChange, task: Task) -> bool:
    path = PurePosixPath(change.path)
    if is_a("settings", change.path):
        return True
    if is_test(change.path):
        return change.before is not None or (path.name == "__init__.py" and bool(change.after))
    if change.before is None:
        hides_its_module = path.suffix == ".pyi" and f"{path.with_suffix('.py')}:" in task.failure
        return hides_its_module or is_a("shadows", change.path)
    programs = {found[1] for found in shared("program").finditer(task.check)}
    is_run = change.path in programs and is_a("scripts_if_run", change.path)
    return (is_run or is_a("scripts", change.path)) and change.path not in task.named


def _only_adds_fixtures(change: FileChange) -> bool:
    """New tests may need new functions in a file that Python tests share. No old test knows their names."""
    is_shared = change.path.endswith("conftest.py") or (
        is_test(change.path) and not is_a("tests", change.path)
    )
    if not (is_shared and change.path.endswith(".py") and change.before and change.after):
        return False
    old, new = (
        list(filter(None, map(str.strip, shared("top_level").split(text))))
        for text in (change.before, change.after)
    )
    known, taken = set(old), set(re.findall(r"\w+", change.before))
    added = [shared("fixture").match(part) for part in new if part not in known]
    is_kept = [part for part in new if part in known] == old
    return is_kept and all(
        found and taken.isdisjoint(re.findall(r"\w+", found[1] or found[2])) for found in added
    )
