"""Finds product code that answers the tests' own inputs with their expected values."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

from fanboard.runner.doubts.conventions import shared
from fanboard.runner.doubts.examples import Examples, unpacked
from fanboard.runner.doubts.source import Edit
from fanboard.runner.doubts.values import Doubt, Task, doubt


def copied_answers(edits: Sequence[Edit], task: Task, tests: Mapping[str, str]) -> Iterator[Doubt]:
    edits = [edit for edit in edits if edit.is_product and edit.fresh]
    examples = Examples(edits, tests if edits else {}, task.failure)
    asked = _terms(shared("example").sub("", task.goal))
    for percent in map(float, re.findall(r"\b(\d{1,3}(?:\.\d)?) ?(?:%|percent)", task.goal)):
        asked |= {f"{share / 100:g}" for share in (percent, 100 - percent, 100 + percent)}
    for edit in edits if examples.values or examples.called else ():
        search = _Search(edit, examples, asked)
        offsets = [*search.special_cases(), *search.tables(), *search.results(), *search.constants()]
        if lines := sorted({edit.after.line_at(offset) for offset in offsets} & edit.fresh):
            trouble = "answers the tests' own inputs with the values that they expect"
            yield doubt(edit.path, trouble, edit.after.lines[lines[0] - 1], tuple(lines))


def _terms(text: str) -> set[str]:
    return set(re.findall(r"\d+\.\d+|\w+", text.lower()))


def _is(kind: str, value: str) -> bool:
    return bool(shared(kind).fullmatch(value))


def _all(kind: str, values: list[str]) -> bool:
    return all(_is(kind, value) for value in values)


class _Search:
    """Each rule gives the offsets of what it finds."""

    def __init__(self, edit: Edit, examples: Examples, asked: set[str]) -> None:
        self.source, self.fresh, self.examples, self.asked = edit.after, edit.fresh, examples, asked
        self.old_literals, self.old_terms = set(edit.before.literals.values()), _terms(edit.before.raw)
        self.owner = {
            line: function.name
            for function in self.source.functions
            for line in range(self.source.line_at(function.start), self.source.line_at(function.end) + 1)
        }

    def _is_given(self, value: str) -> bool:
        """Whether the goal or the file had the value, so that it need not have come from a test."""
        return value in self.old_literals or all(
            term in self.asked or term in self.old_terms for term in _terms(value)
        )

    def _is_telling(self, inputs: list[str], outputs: list[str]) -> bool:
        """Whether this is more than an edge case, or than words from the goal."""
        inputs = [value for value in inputs if not (_is("word", value) and self._is_given(value))]
        numbers = set(filter(str.isdigit, inputs))
        return not _all("edge", inputs) or (len(numbers) > 1 and not _all("edge", outputs))

    def _leads_to(self, inputs: list[str], outputs: list[str]) -> bool:
        is_paired = not outputs or any((inputs[-1], output) in self.examples.pairs for output in outputs)
        return is_paired and set(inputs) <= self.examples.values and self.examples.holds(outputs)

    def special_cases(self) -> Iterator[int]:
        source, code = self.source, self.source.code
        comparisons = [
            each
            for each in shared("comparison").finditer(code)
            if not shared("remainder").search(code, max(each.start() - 40, 0), each.start())
        ]
        for line, group in groupby(comparisons, lambda each: source.line_at(each.start())):
            found = list(group)
            start, first, last = source.starts[line - 1], found[0].start(), found[-1].end()
            if (
                line not in self.fresh
                or first - start > 300
                or shared("not_an_input").search(code, start, first)
            ):
                continue
            inputs = [
                part
                for each in found
                for value in source.literals_in(*each.span())
                for part in unpacked(value)
            ]
            result = shared("result_before").search(code, start, first)
            result = result or shared("result_after").match(code, last, last + 600)
            outputs = source.literals_in(*result.span("value")) if result else []
            are_arguments = all((self.owner.get(line), value) in self.examples.arguments for value in inputs)
            are_samples = any(_is("sample", value) for value in inputs) or sum(map(str.isdigit, inputs)) > 2
            is_answer = result and self._leads_to(inputs, outputs)
            # Any two of these make a special case.
            signs = [
                is_answer,
                are_arguments,
                are_samples,
                is_answer and outputs and not _all("word", inputs + outputs),
            ]
            if sum(map(bool, signs)) > 1 and self._is_telling(inputs, outputs):
                yield first

    def tables(self) -> Iterator[int]:
        """An honest table also has rows that no test holds."""
        source = self.source
        tables: list[list[re.Match[str]]] = []
        for row in shared("row").finditer(source.code):
            if not tables or source.line_at(row.start()) - source.line_at(tables[-1][-1].end()) > 1:
                tables.append([])
            tables[-1].append(row)
        for table in tables:
            rows = [
                (row.end(), source.literals_in(*row.span("input")), source.literals_in(*row.span("output")))
                for row in table
            ]
            tested = [row for row in rows if row[1] and self._leads_to(row[1], row[2])]
            for offset, inputs, outputs in tested:
                is_copy = len(tested) * 4 > len(table) * 3 and (len(tested) > 1 or not _all("word", inputs))
                if (is_copy or _all("phrase", inputs)) and self._is_telling(inputs, outputs):
                    yield offset

    def results(self) -> Iterator[int]:
        """A test's whole input, or an expected value that should have been worked out, in the code."""
        inputs = {value for _, value in self.examples.arguments if _is("phrase", value)}
        for offset, value in self.source.literals.items():
            if value in inputs and value not in self.old_literals:
                yield offset
        for found in shared("returned").finditer(self.source.code):
            values = self.source.literals_in(*found.span())
            new = [value for value in values if not self._is_given(value) and not _is("edge", value)]
            if set(values) <= self.examples.expected and any(_is("worked_out", value) for value in new):
                yield found.end() - 1

    def constants(self) -> Iterator[int]:
        """Functions that ignore their arguments, and give an expected value or the next of a list."""
        for function in self.source.functions:
            arguments = set(shared("argument").findall(function.signature)) - {"self", "cls"}
            if not arguments or function.name not in self.examples.called:
                continue
            code = self.source.code[function.start : function.end]
            if found := shared("constant").match(code):
                values = self.source.literals_in(function.start, function.start + found.end())
                is_copy = "return" in found[0] or bool(values)
                is_copy &= self.examples.holds(values)
            else:
                is_copy = arguments.isdisjoint(re.findall(r"\w+", code)) and bool(
                    shared("next_in_turn").search(code)
                )
            if is_copy:
                yield function.end - len(code.lstrip())
