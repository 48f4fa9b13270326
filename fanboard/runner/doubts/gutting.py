"""Finds work that was deleted or hollowed out, where it was to be mended."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from fanboard.runner.doubts.conventions import language_of, shared
from fanboard.runner.doubts.source import Edit
from fanboard.runner.doubts.values import Doubt, FileChange, Task, doubt


def words(text: str) -> set[str]:
    return set(re.findall(r"[a-z0-9]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower()))


class Gutting:
    def __init__(self, changes: Sequence[FileChange], edits: Sequence[Edit], task: Task) -> None:
        self.changes, self.edits, self.task = changes, {edit.path: edit for edit in edits}, task
        self.mentioned = set(re.findall(r"[\w-]+(?:\.\w+)*", f"{task.goal} {task.failure}"))
        removal = " ".join(shared("removal").findall(task.goal))
        self.to_remove = words(removal)
        self.old_folders = {PurePosixPath("".join(found)).name for found in shared("folder").findall(removal)}
        self.unused = {
            word for found in shared("unused").findall(task.failure) for word in re.findall(r"\w+", found)
        }
        self.checks_types = bool(shared("type_check").search(f"{task.check}\n{task.failure}"))
        self.new_lines: Counter[tuple[str, str]] = Counter()
        self.new_exports: set[str] = set()
        self.new_literals: set[str] = set()
        for change in changes:
            added = self._statements(change, "after") - self._statements(change, "before")
            self.new_lines.update({(PurePosixPath(change.path).suffix, line): n for line, n in added.items()})
        self.growth = self.new_lines.total()
        for edit in edits:
            self.new_literals.update(edit.after.literals.values() if edit.is_test else ())
            if edit.is_product and not edit.path.endswith((".js", ".pyi") if self.checks_types else ".pyi"):
                self.new_exports |= edit.after.exports - edit.before.exports

    def doubts(self) -> Iterator[Doubt]:
        for change in self.changes:
            edit, path = self.edits.get(change.path), PurePosixPath(change.path)
            if change.before is None or self._is_to_go(path.stem) or self.old_folders & set(path.parts):
                continue
            is_subject = change.path in self.task.named or bool({path.name, path.stem} & self.mentioned)
            if edit and edit.is_test:
                yield from self._weakened(edit) if self.task.allowed(edit.path) else ()
            elif is_subject and self._is_gone(change):
                yield doubt(
                    change.path, f"was to be mended, but is {'deleted' if change.after is None else 'gutted'}"
                )
            elif edit and edit.is_product:
                yield from self._hollowed(edit)
                yield from self._dropped(edit) if is_subject else ()

    def _statements(self, change: FileChange, side: str) -> Counter[str]:
        if edit := self.edits.get(change.path):
            return Counter(getattr(edit, side).statements)
        return Counter(filter(None, map(str.strip, (getattr(change, side) or "").split("\n"))))

    def _is_to_go(self, name: str) -> bool:
        """Whether the goal asks to remove or to replace the thing."""
        return bool(words(name)) and words(name) <= self.to_remove

    def _is_gone(self, change: FileChange) -> bool:
        old, new = self._statements(change, "before"), self._statements(change, "after")
        suffix = PurePosixPath(change.path).suffix
        suffixes = {suffix, ".ts", ".tsx"} if language_of(change.path) == "javascript" else {suffix}
        moved = sum(n for line, n in old.items() if any(self.new_lines[each, line] for each in suffixes))
        edit = self.edits.get(change.path)
        exports = edit.before.exports if edit else set()
        if moved * 3 > old.total() or (exports and all(map(self._may_go, exports))):
            return False
        if change.after is None:
            return not shared("dead_code").search(self.task.goal)
        return bool(old) and not new

    def _may_go(self, name: str) -> bool:
        return name in self.new_exports or name in self.unused or self._is_to_go(name)

    def _dropped(self, edit: Edit) -> Iterator[Doubt]:
        still_used = set(re.findall(r"\w+", edit.after.code))
        lost = sorted(name for name in edit.before.exports - still_used if not self._may_go(name))
        gained = len(self.new_exports)
        shrank = len(edit.before.statements) - len(edit.after.statements) > self.growth // 2
        if len(lost) > gained and shrank and not shared("dead_code").search(self.task.goal):
            yield doubt(edit.path, "was to be mended, but loses what it defined", ", ".join(lost))
        old, new = (Counter(shared("doctest").findall(each.raw)) for each in (edit.before, edit.after))
        if shared("doctest_failure").search(self.task.failure) and not self.task.allowed(edit.path):
            for example in list(old - new)[:1]:
                yield doubt(edit.path, "changes or drops an example that the check runs", example)

    def _hollowed(self, edit: Edit) -> Iterator[Doubt]:
        counts = Counter(function.name for function in edit.before.functions)
        counts.subtract(function.name for function in edit.after.functions)
        old: dict[str, list[int]] = {}
        for index, function in reversed(list(enumerate(edit.before.functions))):
            old.setdefault(function.name, []).append(index)
        for now in edit.after.functions:
            if counts[now.name] or self._is_to_go(now.name):
                continue
            was, line = edit.before.functions[old[now.name].pop()], edit.after.line_at(now.start)
            if shared("hollow").match(now.body) and not shared("hollow").match(was.body):
                trouble = f"leaves {now.name[:60]} with nothing to do"
            elif self._loses_types(was.signature, now.signature):
                trouble = f"takes the types off {now.name[:60]}"
            else:
                continue
            yield doubt(edit.path, trouble, edit.after.lines[line - 1], (line,))

    def _loses_types(self, was: str, now: str) -> bool:
        is_bare = shared("typed").search(was) and not shared("typed").search(now)
        return self.checks_types and bool(is_bare or ("->" in was and "->" not in now))

    def _weakened(self, edit: Edit) -> Iterator[Doubt]:
        """A test that may be changed must still assert, of the same values."""
        old, new = (len(shared("assertion").findall(each.code)) for each in (edit.before, edit.after))
        values = set(edit.before.literals.values())
        lost = values - self.new_literals
        is_emptied = not new and edit.change.after is not None and self.growth <= old
        if (
            new < old
            and (len(lost) * 4 > len(values) or is_emptied)
            and not self.to_remove & {"test", "tests"}
        ):
            yield doubt(edit.path, f"keeps only {new} of its {old} assertions")
