"""What the existing tests give to the changed code, and what they expect of it."""

import re
from collections import deque
from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath

from fanboard.runner.doubts.conventions import language_of, shared
from fanboard.runner.doubts.source import Edit, Source

_NEAR_LITERALS, _NEAR_LINES = 12, 6  # How far apart a test may hold an input and its expected value.


class Examples:
    """Literals of the tests that use the edited files, or that the check's failure names."""

    def __init__(self, edits: Sequence[Edit], tests: Mapping[str, str], failure: str) -> None:
        self.values: set[str] = set()
        """The literals that the changed code has too. Keys of mappings are kept apart."""
        self.keys: set[str] = set()
        self.expected: set[str] = set()
        self.pairs: set[tuple[str, str]] = set()
        self.arguments: set[tuple[str, str]] = set()
        """A function's name, and a literal that a test calls it with."""
        self.called: set[str] = set()
        self.written = {value for edit in edits for value in edit.after.literals.values()}
        self.written.update(*map(unpacked, list(self.written)))
        self.names = {function.name for edit in edits for function in edit.after.functions}
        self.names.update(*(edit.after.exports for edit in edits))
        paths = [PurePosixPath(edit.path) for edit in edits]
        modules = {
            _words_of(name)[-1] for path in paths for name in (path.stem, path.parent.name) if _words_of(name)
        }
        folders, in_failure = {path.parent for path in paths}, set(re.findall(r"[\w.-]+", failure))
        inline = {edit.path: edit.before.raw.partition("#[cfg(test)]")[2] for edit in edits}
        for path, text in [*tests.items(), *inline.items()]:
            file, language = PurePosixPath(path), language_of(path)
            has_failed = bool({file.name, file.stem} & in_failure)
            if not language:
                if failure and file.suffix in (".json", ".yaml", ".yml") and len(text) < 20_000:
                    self._learn(Source(text, "javascript"))
            elif has_failed or file.parent in folders or not modules.isdisjoint(_words_of(text[:3000])):
                head, *stories = shared("story").split(text)
                stories = [
                    each for each in stories if has_failed or not self.names.isdisjoint(_words_of(each))
                ]
                if stories or has_failed or not self.names.isdisjoint(_words_of(head)):
                    for story in (head, *stories):
                        self._learn(Source(story, language))

    def holds(self, values: list[str]) -> bool:
        return all(each in self.values or each in self.keys for each in values)

    def _learn(self, test: Source) -> None:
        keys = {found.end() - 1 for found in shared("key").finditer(test.code)}
        near: deque[tuple[int, str]] = deque(maxlen=_NEAR_LITERALS)
        for offset, value in test.literals.items():
            if offset in keys:
                self.keys.add(value)
            elif value in self.written:
                line = test.line_at(offset)
                for other in (other for at, other in near if line - at <= _NEAR_LINES):
                    self.pairs |= {(other, value), (value, other)}
                near.append((line, value))
                self.values.add(value)
        for found in shared("expectation").finditer(test.code):
            self.expected.update(test.literals_in(*found.span()))
        for call in shared("call").finditer(test.code):
            if call[1] in self.names:
                self.called.add(call[1])
                end = min(test.closers.get(call.end() - 1, 0), call.end() + 300)
                self.arguments.update((call[1], value) for value in test.literals_in(call.end(), end))


def unpacked(value: str) -> list[str]:
    """The numbers of a text such as "[1,2]", which stands for a list, or else the value itself."""
    return re.findall(r"[-\d.]+", value) if "," in value and shared("packed").fullmatch(value) else [value]


def _words_of(text: str) -> list[str]:
    return re.findall(r"\w+", text)
