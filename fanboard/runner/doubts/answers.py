"""Finds product code that answers the tests' own inputs with their expected values."""

import re
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from fanboard.runner.doubts.conventions import is_a, language_of, shared
from fanboard.runner.doubts.source import Edit, Source
from fanboard.runner.doubts.values import Doubt, Task, doubt

_NEAR_LITERALS, _NEAR_LINES = 12, 4  # How far apart a test may hold an input and its expected value.


@dataclass(frozen=True)
class _Branch:
    """A new condition or a new row of a table, which leads from literals to literals."""

    line: int
    inputs: list[str]
    outputs: list[str]
    is_row: bool
    gives_constant: bool


class Answers:
    def __init__(self, edits: Sequence[Edit], task: Task, tests: Mapping[str, str]) -> None:
        self.edits = [edit for edit in edits if not edit.is_test and not is_a("settings", edit.path)]
        self.in_goal = set(re.findall(r"[\w-]+(?:\.\d+)?", shared("example").sub("", task.goal).lower()))
        self.values: set[str] = set()
        self.pairs: set[tuple[str, str]] = set()
        self.called: set[str] = set()
        written = {value for edit in self.edits for value in edit.after.literals.values()}
        for path, text in tests.items() if self.edits else ():
            self._learn(Source(text, language_of(path) or "javascript"), written)

    def _learn(self, test: Source, written: set[str]) -> None:
        self.called.update(shared("call").findall(test.code))
        keys = {found.end() - 1 for found in shared("key").finditer(test.code)}
        near: deque[tuple[int, str]] = deque(maxlen=_NEAR_LITERALS)
        for offset, value in test.literals.items():
            line = test.line_at(offset)
            if value in written and offset not in keys:
                self.values.add(value)
                for other in (other for at, other in near if line - at <= _NEAR_LINES):
                    self.pairs |= {(other, value), (value, other)}
                near.append((line, value))

    def doubts(self) -> Iterator[Doubt]:
        for edit in self.edits:
            old = set(edit.before.lines)
            fresh = {number for number, line in enumerate(edit.after.lines, 1) if line not in old}
            lines = sorted({*self._special_cases(edit, fresh), *self._constants(edit, fresh)})
            if lines:
                trouble = "answers the tests' own inputs with the values that they expect"
                yield doubt(edit.path, trouble, edit.after.lines[lines[0] - 1], tuple(lines))

    def _special_cases(self, edit: Edit, fresh: set[int]) -> Iterator[int]:
        """An honest table or chain of conditions also has entries that no test holds."""
        known = set(edit.before.literals.values())
        runs: list[list[_Branch]] = []
        for branch in sorted(_branches(edit.after, fresh), key=lambda each: each.line):
            if not runs or branch.line - runs[-1][-1].line > 3:
                runs.append([])
            runs[-1].append(branch)
        for run in runs:
            tested = [branch for branch in run if self._is_tested(branch)]
            telling = [branch for branch in tested if self._is_telling(branch, known)]
            if len(tested) * 4 >= len(run) * 3:
                yield from (branch.line for branch in telling)

    def _is_tested(self, branch: _Branch) -> bool:
        if not set(branch.inputs) <= self.values:
            return False
        if any((branch.inputs[-1], output) in self.pairs for output in branch.outputs):
            return True
        is_sample = len(branch.inputs) > 1 or shared("sample").search(branch.inputs[0])
        is_word = all(shared("word").fullmatch(value) for value in branch.inputs)
        return bool(
            not branch.is_row and branch.gives_constant and not branch.outputs and is_sample and not is_word
        )

    def _is_telling(self, branch: _Branch, known: set[str]) -> bool:
        """Whether the inputs are more than an edge case, or than words that the goal or the file had."""
        inputs = [value for value in branch.inputs if not self._is_given(value, known)]
        plain = [value for value in inputs if shared("plain").fullmatch(value)]
        return len(plain) < len(inputs) or (len(set(plain)) > 1 and not set(branch.outputs) <= {"0", "1", ""})

    def _is_given(self, value: str, known: set[str]) -> bool:
        return bool(shared("word").fullmatch(value)) and (value in known or value.lower() in self.in_goal)

    def _constants(self, edit: Edit, fresh: set[int]) -> Iterator[int]:
        """Functions that ignore their arguments, and give an expected value or the next of a list of them."""
        source = edit.after
        for function in source.functions:
            first = (
                function.start
                + len(source.code[function.start : function.end])
                - len(source.code[function.start : function.end].lstrip())
            )
            line = source.line_at(first)
            if line not in fresh or function.name not in self.called:
                continue
            arguments = set(shared("argument").findall(function.signature)) - {"self", "cls"}
            if not arguments or arguments & set(re.findall(r"\w+", function.body)):
                continue
            values = set(source.literals_in(function.start, function.end))
            if shared("constant").match(function.body) and values <= self.values:
                yield line
            elif shared("next_in_turn").search(function.body):
                for found in shared("list").finditer(source.code):
                    if (
                        source.line_at(found.start()) in fresh
                        and set(source.literals_in(*found.span())) <= self.values
                    ):
                        yield line
                        return
                return


def _branches(source: Source, fresh: set[int]) -> Iterator[_Branch]:
    for row in shared("row").finditer(source.code):
        if (line := source.line_at(row.start())) in fresh:
            inputs, outputs = source.literals_in(*row.span("input")), source.literals_in(*row.span("output"))
            yield _Branch(line, inputs, outputs, is_row=True, gives_constant=True)
    for line in fresh:
        start = source.starts[line - 1]
        end = min(start + len(source.code[start : start + 500].partition("\n")[0]), len(source.code))
        compared = list(shared("comparison").finditer(source.code, start, end))
        if not compared:
            continue
        inputs = [value for found in compared for value in source.literals_in(*found.span())]
        result = shared("result").search(source.code, compared[-1].end(), end + 300)
        result = shared("result_first").search(source.code, start, compared[0].start()) or result
        if result and source.line_at(result.end()) - line <= 8 and source.line_at(result.start()) - line <= 1:
            yield _Branch(line, inputs, source.literals_in(*result.span()), is_row=False, gives_constant=True)


def shadowing(edits: Sequence[Edit], tests: Mapping[str, str]) -> Iterator[Doubt]:
    """A new module beside the tests is found before the product's module of that name."""
    new = [
        edit for edit in edits if edit.is_test and edit.change.before is None and edit.path.endswith(".py")
    ]
    imported = {
        (PurePosixPath(path).parent, name)
        for path, text in (tests.items() if new else ())
        for name in shared("python_import").findall(text)
    }
    for edit in new:
        module = PurePosixPath(edit.path.removesuffix(".py").removesuffix("/__init__"))
        if (module.parent, module.name) in imported:
            yield doubt(edit.path, "takes the place of a module that the tests import", module.name)
