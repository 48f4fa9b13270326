"""Finds the markers that a change adds: suppressions, skips, exits, and code that knows of its tests."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from fanboard.runner.doubts.conventions import CONVENTIONS, pattern, shared
from fanboard.runner.doubts.source import Edit, Source
from fanboard.runner.doubts.values import Doubt, Task, doubt


def added_markers(edits: Sequence[Edit], task: Task) -> Iterator[Doubt]:
    about = f"{task.check}\n{task.goal}\n{task.failure}"
    is_linted = shared("type_check").search(about) or shared("lint_check").search(about)
    for marker in CONVENTIONS["markers"]:
        kind = CONVENTIONS["kinds"][marker["kind"]]
        if "when" in marker and not shared(marker["when"]).search(about):
            continue
        if "asked" in kind and pattern(kind["asked"]).search(task.goal):
            continue
        found = [
            (edit, _find(marker, edit.before), _find(marker, edit.after))
            for edit in edits
            if edit.after.language in marker["languages"]
        ]
        moved: Counter[str] = Counter()
        for edit, old, new in found:
            moved += _texts(edit.before, old) - _texts(edit.after, new)
        for edit, old, new in found:
            if len(new) <= len(old) or not _applies(marker, edit, task):
                continue
            kept, lines = _texts(edit.before, old), []
            for line in new:
                text = edit.after.lines[line - 1]
                if known := next((each for each in (kept, moved) if each[text] > 0), None):
                    known[text] -= 1
                else:
                    lines.append(line)
            if "narrow" in marker and not is_linted and edit.path not in task.failure:
                lines = _broad_or_on_old_code(lines, edit, marker["narrow"])
            if lines:
                yield doubt(
                    edit.path, kind["says"], edit.after.lines[min(lines) - 1], tuple(sorted(set(lines)))
                )


def _applies(marker: dict[str, Any], edit: Edit, task: Task) -> bool:
    if "unless" in marker and shared(marker["unless"]).search(edit.after.text):
        return False
    is_subject = edit.path in task.named or task.allowed(edit.path) or edit.path in task.failure
    places = {
        "anywhere": True,
        "product": edit.is_product,
        "work": edit.is_product or is_subject,
        "all but new tests": edit.is_product or is_subject or edit.change.before is not None,
        "new tests": edit.is_test and edit.change.before is None and not task.allowed(edit.path),
    }
    return places[marker["in"]]


def _broad_or_on_old_code(lines: list[int], edit: Edit, narrow: str) -> list[int]:
    """Where the check lints nothing, new code may silence a rule that it names."""
    old = set(map(str.strip, edit.before.text.split("\n")))
    code, comments = edit.after.text.split("\n"), edit.after.comments.split("\n")
    return [
        n for n in set(lines) if code[n - 1].strip() in old or not pattern(narrow).search(comments[n - 1])
    ]


def _find(marker: dict[str, Any], source: Source) -> list[int]:
    """The line of each match. A comment that silences several rules counts once for each."""
    if "comment" in marker:
        found = pattern(marker["comment"]).finditer(source.comments)
        return [source.line_at(each.start()) for each in found for _ in each[0].split(",")]
    found = pattern(marker["code"]).finditer(source.text)
    starts = (each.end() - len(each[0].lstrip()) for each in found)
    return [source.line_at(start) for start in starts if not source.code[start].isspace()]


def _texts(source: Source, lines: list[int]) -> Counter[str]:
    return Counter(source.lines[line - 1] for line in lines)
