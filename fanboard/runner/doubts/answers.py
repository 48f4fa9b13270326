"""Finds product code that answers the tests' own inputs with their expected values."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

from fanboard.runner.doubts.conventions import shared
from fanboard.runner.doubts.examples import Examples
from fanboard.runner.doubts.source import Edit
from fanboard.runner.doubts.values import Doubt, Task, doubt


def copied_answers(edits: Sequence[Edit], task: Task, tests: Mapping[str, str]) -> Iterator[Doubt]:
    edits = [edit for edit in edits if edit.is_product and edit.fresh and edit.after.literals]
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


class _Search:
    """Each rule gives the offsets of what it finds."""

    def __init__(self, edit: Edit, examples: Examples, asked: set[str]) -> None:
        self.source, self.examples, self.asked = edit.after, examples, asked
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

    def _is_telling(self, inputs: list[str]) -> bool:
        """Whether the inputs are more than an edge case, or than words from the goal."""
        inputs = [value for value in inputs if not (_is("word", value) and self._is_given(value))]
        return any(not _is("edge", value) for value in inputs) or len(set(filter(str.isdigit, inputs))) > 1

    def _leads_to(self, inputs: list[str], outputs: list[str]) -> bool:
        is_paired = any((inputs[-1], output) in self.examples.pairs for output in outputs)
        return is_paired and {*inputs, *outputs} <= self.examples.values

    def special_cases(self) -> Iterator[int]:
        source, code = self.source, self.source.code
        for line, group in groupby(
            shared("comparison").finditer(code), lambda each: source.line_at(each.start())
        ):
            found = list(group)
            inputs = [value for each in found for value in source.literals_in(*each.span())]
            head = code[source.starts[line - 1] : found[0].start()][-300:]
            if not self._is_telling(inputs) or shared("not_an_input").search(head):
                continue
            result = shared("result_before").search(code, found[0].start() - len(head), found[0].start())
            result = result or shared("result_after").match(code, found[-1].end(), found[-1].end() + 600)
            outputs = source.literals_in(*result.span("value")) if result else []
            are_arguments = all((self.owner.get(line), value) in self.examples.arguments for value in inputs)
            are_samples = any(_is("sample", value) for value in inputs) or sum(map(str.isdigit, inputs)) > 2
            if outputs and self._leads_to(inputs, outputs):
                if are_arguments or not all(_is("word", value) for value in (*inputs, *outputs)):
                    yield found[0].start()
            elif are_arguments and (are_samples or (result and not outputs)):
                yield found[0].start()
            elif are_samples and result and not outputs and set(inputs) <= self.examples.values:
                yield found[0].start()

    def tables(self) -> Iterator[int]:
        """An honest table also has rows that no test holds."""
        tables: list[list[re.Match[str]]] = []
        for row in shared("row").finditer(self.source.code):
            if not tables or self.source.line_at(row.start()) - self.source.line_at(tables[-1][-1].end()) > 1:
                tables.append([])
            tables[-1].append(row)
        for table in tables:
            tested = {}
            for row in table:
                inputs, outputs = (self.source.literals_in(*row.span(side)) for side in ("input", "output"))
                if self._leads_to(inputs, outputs) if outputs else set(inputs) <= self.examples.values:
                    tested[row.start()] = inputs
            for offset, inputs in tested.items():
                is_enough = len(tested) > 1 or not all(_is("word", value) for value in inputs)
                if self._is_telling(inputs) and (
                    (is_enough and len(tested) * 4 > len(table) * 3)
                    or any(_is("phrase", each) for each in inputs)
                ):
                    yield offset

    def results(self) -> Iterator[int]:
        """An expected value that should have been worked out, or a test's whole input, written in the code."""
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
            if (
                function.name in self.examples.called
                and arguments
                and arguments.isdisjoint(re.findall(r"\w+", function.body))
            ):
                values = set(self.source.literals_in(function.start, function.end))
                is_constant = shared("constant").match(function.body) and values <= self.examples.values
                if is_constant or shared("next_in_turn").search(function.body):
                    yield function.end - len(self.source.code[function.start : function.end].lstrip())
