"""A program's output as plain lines, the commands that printed them, and what each says about success."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from decimal import Decimal
from enum import Enum, auto
from itertools import accumulate, pairwise

from fanboard_llm.gate.figures import NUMBER
from fanboard_llm.gate.terms import Term, labels_of, plain_number, stem, terms_of


class Outcome(Enum):
    PASSED = auto()
    FAILED = auto()
    SKIPPED = auto()


_NOISE = [
    (r"^\[\d+ lines left out\]$|\[ *\d+%\]|^(?:cachedir|rootdir|plugins): .*|^==\d+==", ""),
    (r"^\s+at .*\(?node:.*|^npm (?:error|notice) *$", ""),
    (r'; echo "?(?:exit|rc)\w*[ =]\$\?"?|^Traceback \(most recent call last\):', ""),
    (r"[✔✓]", " passed "),
    (r"[✖✗✕]", " failed "),
    (r"([-=_*#~^.+!])(?: ?\1){2,}|[─-╿ℹ]+|\^+(?!\S)", " "),
    (r"[^\S\n]+", " "),
]
_SIGNS = {
    Outcome.FAILED: r"(?<![\w/.-])(?<!\b0 )(?<!\bno )(?:fail(?:ed|ing|ures?|s)?|errors?|err!|fatal"
    r"|panic(?:ked)?|not ok|abort(?:ed|ing)|killed|segmentation fault|conflict|denied|refused|rejected"
    r"|invalid|timed out|not found|no such|cannot|could not)(?![\w/-]|\.\w|[:= ] ?0\b)"
    r"|\w(?:error|exception)\b|^e "
    r"|\bexit(?:ed with)?[ _]?(?:code|status)?[:= ]+[1-9]|^http/\S+ [45]",
    Outcome.SKIPPED: r"(?<!\b0 )\b(?:skip(?:ped|ping)?|ignored|deselected|filtered out|xfail(?:ed)?|todo"
    r"|pending)\b(?![:= ] ?0\b)|\bno tests\b|\b(?:running|ran|collected) 0\b",
    Outcome.PASSED: r"(?<![\w/.-])(?<!\b0 )(?<!\bnot )(?:pass(?:ed|ing)?|ok|success(?:ful(?:ly)?)?|succeeded"
    r"|finished|built)(?![\w/-]|\.\w|[:= ] ?0\b)|\bexit[ _]?(?:code|status)?[:= ]+0|^http/\S+ 2",
}
_ADDRESS = re.compile(r"\b0x[0-9a-f]{9,}")
_FOLDERS = re.compile(r"(?<![\w.:/])/(?:[\w.@-]+/){3,}")
_POWER_OF_TEN = re.compile(r"(?<![\w.])\d(?:\.\d+)?e[-+]?\d{1,2}\b", re.ASCII | re.IGNORECASE)
_PART_OF_A_LINE = re.compile(r"(.{1,240}$|.{1,240}[,;](?!\d{3}\b)|.{1,240}(?= )|.+) ?")
_PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")


def plain_lines(text: str, note: str) -> list[str]:
    """Without rules, padding and progress, or the addresses and folders that the note does not name.

    Those cost time and say nothing. A long line is split, so that any part of it can be chosen and read.
    """

    def named_folders(found: re.Match[str]) -> str:
        path = found[0]
        ends = (path[at + bool(at) :] for at, char in enumerate(path[:-1]) if char == "/")
        return next((end for end in ends if end[:-1] in note and ("/" in end[:-1] or end in note)), "")

    text = _FOLDERS.sub(named_folders, _ADDRESS.sub(lambda found: found[0] * (found[0] in note), text))
    for noise, plain in _NOISE:
        text = re.sub(noise, plain, text, flags=re.MULTILINE)
    lines = [line.strip() for line in text.splitlines() if re.search(r"\w", line)]
    return [
        part for line in lines for part in ([line] if is_command(line) else _PART_OF_A_LINE.findall(line))
    ]


def signs_in(lowered: str) -> Iterator[tuple[int, int, Outcome]]:
    for outcome, signs in _SIGNS.items():
        yield from ((*found.span(), outcome) for found in re.finditer(signs, lowered))


def outcomes_of(line: str) -> set[Outcome]:
    return set() if is_command(line) else {outcome for _, _, outcome in signs_in(line.lower())}


def is_command(line: str) -> bool:
    return line.startswith("$ ")


def is_csv(line: str) -> bool:
    return line.count(",") > line.count(" ")


class Log:
    """Lines are known by their numbers. A run is a command with its output, or a whole text that has none."""

    def __init__(self, text: str, note: str = "") -> None:
        self.lines = plain_lines(text, note)
        self.terms = [terms_of(line) for line in self.lines]
        self.outcomes = [outcomes_of(line) for line in self.lines]
        self.commands = {number for number, line in enumerate(self.lines) if is_command(line)}
        self.runs = [range(*ends) for ends in pairwise([0, *sorted(self.commands - {0}), len(self.lines)])]
        self.numbers: list[list[str]] = [[] for _ in self.lines]
        """Plainly spelled, and less any versions."""
        self.beside: defaultdict[str, set[str]] = defaultdict(set)
        """The numbers that touch each word."""
        self._lowered = [line.lower() for line in self.lines]
        self._lines_of: defaultdict[str, set[int]] = defaultdict(set)
        for number, (line, terms) in enumerate(zip(self.lines, self.terms, strict=True)):
            for piece in _PIECE.findall(line):
                self._lines_of[stem(piece)].add(number)
            for spelling in NUMBER.findall(line):
                for part in spelling.split(",") if re.search(r",(?!\d{3}\b)", spelling) else ():
                    self._add_number(plain_number(part), number)  # A row of a CSV file.
                self._add_number(plain_number(spelling), number)
            for spelling in _POWER_OF_TEN.findall(line):
                self._add_number(plain_number(f"{Decimal(spelling):f}"), number)
            for index, term in enumerate(terms):
                for label in labels_of(line, terms, index) if term.is_number else ():
                    self.beside[label] |= term.keys

    def lines_with(self, term: Term) -> set[int]:
        if term.is_name:
            name = re.sub(r"['’]s$", "", term.text)
            if re.fullmatch(r"v[\d.]+", name) and not self._lines_holding(name):
                name = name[1:]
            parts = [self._lines_holding(part) for part in re.split(r"/|::|\.(?!\d)", name) if part]
            return self._lines_holding(name) or (parts[-1] if parts and all(parts) else set())
        found = {line for key in term.keys for line in self._lines_of.get(key, ())}
        return found or (self._lines_holding(term.text) if term.keys and len(term.text) > 3 else set())

    def spells(self, word: str) -> bool:
        """Whether it stands there just so, with its sign and all its digits."""
        found = re.compile(
            rf"(?<![\w.])(?<!(?<!\w)-(?=\d)){re.escape(word.lower())}(?!\d|[a-z_](?<!\d.)|\.\d)"
        )
        return any(map(found.search, self._lowered))

    def has_side_by_side(self, one: Term, other: Term) -> bool:
        return any(
            (one.keys & left.keys and other.keys & right.keys)
            or (one.keys & right.keys and other.keys & left.keys)
            for terms in self.terms
            for left, right in pairwise(terms)
        )

    def run_of(self, line: int) -> int:
        return bisect_right(self.runs, line, key=lambda run: run.start) - 1

    def output(self, run: range) -> set[int]:
        return set(run) - self.commands

    def has_failed(self, run: range) -> bool:
        return any(Outcome.FAILED in self.outcomes[line] for line in run)

    def earlier_try(self) -> range | None:
        """The first run of the program that ran last, if that is another run."""
        programs = [
            re.findall(r"(?<!\S)[a-z.][^\s=]*(?!\S)", self.lines[run[0]])[:1] for run in self.runs if run
        ]
        first = programs.index(programs[-1]) if programs else 0
        return self.runs[first] if first < len(self.runs) - 1 else None

    def _add_number(self, plain: str, line: int) -> None:
        parts = plain.split(".")
        starts = list(accumulate(parts[:4], "{}.{}".format)) if len(parts) > 2 else []  # 3.11.7 is also 3.11.
        for key in [*map(plain_number, starts), plain]:
            self._lines_of[key].add(line)
        if len(parts) <= 2 and plain not in self.numbers[line]:
            self.numbers[line].append(plain)

    def _lines_holding(self, name: str) -> set[int]:
        bare = name.lower().lstrip("-")
        lines = {number for number, line in enumerate(self._lowered) if bare in line}
        if not lines or re.fullmatch(r"[0-9a-f]{7,}", name):
            return lines
        whole = re.compile(rf"(?<![a-z{'0-9' * bare[:1].isdigit()}]){re.escape(bare)}(?![a-z_])")
        return {number for number in lines if whole.search(self._lowered[number])}
