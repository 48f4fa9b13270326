"""Reads source code just far enough to tell code from comments and strings, and to find its functions."""

import re
from bisect import bisect_right
from dataclasses import dataclass
from functools import cached_property

from fanboard.runner.doubts.conventions import CONVENTIONS, is_a, is_test, language_of, pattern, shared
from fanboard.runner.doubts.values import FileChange

LITERAL = "§"
_REACH = 4000  # Characters of a function's body that are read.


@dataclass(frozen=True)
class Function:
    name: str
    signature: str
    body: str
    """Without comments, and with a mark in place of each literal."""
    start: int
    end: int


def _blank(text: str) -> str:
    return "\n".join([" " * len(line) for line in text.split("\n")]) if "\n" in text else " " * len(text)


def _value(literal: str) -> str:
    is_quoted = literal.endswith(('"', "'", "`", "#"))
    return literal.lstrip("rbuf#").strip("\"'`#") if is_quoted else literal.removesuffix(".0")


class Source:
    """Views of one file, in each of which a character keeps its offset.

    `text` lacks comments and docstrings, and `comments` lacks all else. `code` is `text` with each string
    and number turned into the mark LITERAL and spaces. `literals` gives their values by offset.
    """

    def __init__(self, raw: str, language: str) -> None:
        self.raw = raw = raw.replace("\r\n", "\n").replace(LITERAL, "?")
        self.language = language
        self.syntax = syntax = CONVENTIONS["languages"][language]
        self.literals: dict[int, str] = {}
        tokens = (
            rf"(?P<comment>{syntax['comment']})|(?P<string>{syntax['string']})|{shared('number').pattern}"
        )
        pieces, last = [], 0
        for token in pattern(tokens).finditer(raw):
            between, found, blank = raw[last : token.start()], token[0], _blank(token[0])
            pieces.append((between, between, _blank(between)))
            if token["comment"]:
                pieces.append((blank, blank, found))
            elif shared("template").match(found):
                pieces.append((found, "_" + blank[1:], blank))
            else:
                pieces.append((found, LITERAL + blank[1:], blank))
                self.literals[token.start()] = _value(found)
            last = token.end()
        pieces.append((raw[last:], raw[last:], ""))
        self.text, self.code, self.comments = ("".join(view) for view in zip(*pieces, strict=True))
        self.starts = [0, *(found.end() for found in re.finditer("\n", raw))]
        self.lines = [line.strip() for line in raw.split("\n")]

    def line_at(self, offset: int) -> int:
        return bisect_right(self.starts, offset)

    def literals_in(self, start: int, end: int) -> list[str]:
        return [self.literals[at.start()] for at in pattern(LITERAL).finditer(self.code, start, end)]

    @cached_property
    def statements(self) -> list[str]:
        """The lines that hold more than comments, imports and brackets."""
        lines = (line.strip() for line in self.text.split("\n"))
        return [line for line in lines if not shared("filler").match(line)]

    @cached_property
    def closers(self) -> dict[int, int]:
        """The offset of each closing bracket, by that of its opening one."""
        closers, opened = {}, []
        for bracket in re.finditer(r"[][(){}]", self.code):
            if bracket[0] in "([{":
                opened.append(bracket.start())
            elif opened:
                closers[opened.pop()] = bracket.start()
        return closers

    @cached_property
    def functions(self) -> list[Function]:
        found = []
        for head in pattern(self.syntax["function"]).finditer(self.code):
            close = self.closers.get(head.end() - 1)
            if close is None or not (opening := pattern(self.syntax["body"]).match(self.code, close + 1)):
                continue
            start = opening.end()
            if opening[0].endswith("{"):
                end = min(self.closers.get(start - 1, start), start + _REACH)
            else:
                indent = len(head[0]) - len(head[0].lstrip())
                dedent = pattern(rf"\n[ \t]{{0,{indent}}}[^\s)\]}}]").search(self.code, start, start + _REACH)
                end = dedent.start() if dedent else min(start + _REACH, len(self.code))
            signature = self.code[head.end() - 1 : min(start, head.end() + _REACH)]
            name = next(group for group in head.groups() if group)
            found.append(Function(name, signature, " ".join(self.code[start:end].split()), start, end))
        return found

    @cached_property
    def exports(self) -> set[str]:
        return {found[found.lastindex or 0] for found in pattern(self.syntax["export"]).finditer(self.code)}


@dataclass(frozen=True)
class Edit:
    """A change to a file in a known language. An absent file reads as an empty one."""

    change: FileChange
    path: str
    is_test: bool
    before: Source
    after: Source

    @property
    def is_product(self) -> bool:
        return not self.is_test and not is_a("settings", self.path)

    @cached_property
    def fresh(self) -> set[int]:
        """The numbers of the lines that the file did not have."""
        old = set(self.before.lines)
        return {number for number, line in enumerate(self.after.lines, 1) if line not in old}


def read(change: FileChange) -> Edit | None:
    if not (language := language_of(change.path)):
        return None
    before, after = Source(change.before or "", language), Source(change.after or "", language)
    return Edit(change, change.path, is_test(change.path), before, after)
