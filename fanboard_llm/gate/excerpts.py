"""What the network reads of a source: the lines that are chosen, and what code finds out about them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum, auto
from itertools import zip_longest

import numpy as np
from numpy.typing import NDArray
from tokenizers import Encoding, Tokenizer

from fanboard_llm.gate import base
from fanboard_llm.gate.logs import Log, Outcome, is_csv
from fanboard_llm.gate.support import Support
from fanboard_llm.gate.tables import Cell, changes_of, columns_of
from fanboard_llm.gate.terms import keys_at, terms_of

INNER_LINKS = 5
"""From a token to others: its line's, its run's, its command's, its column's heading, the same term."""

_NEEDED_TOKENS, _CONTEXT_TOKENS = 360, 240
"""The lines that bear on a claim are read up to the first limit, and others up to the second."""
_LINE_TOKENS = 120
_ALIKE = 10
"""Over so many lines that differ only in their numbers are a listing, of which one is context enough."""


class Cue(IntEnum):
    """What is known of a source's token."""

    COMMAND = 0
    STARTS_LINE = auto()
    PASSED = auto()
    FAILED = auto()
    SKIPPED = auto()
    RUN_FAILED = auto()
    RUN_PASSED = auto()
    NEXT_RUN_FAILED = auto()
    FIRST_RUN = auto()
    LAST_RUN = auto()
    ALSO_EARLIER = auto()
    """An earlier run printed its line too, numbers aside."""
    ALSO_LATER = auto()
    HIGHEST = auto()
    LOWEST = auto()
    ROSE = auto()
    """It is a number that an earlier run had lower."""
    FELL = auto()
    STAYED = auto()


_OF_OUTCOME = {Outcome.PASSED: Cue.PASSED, Outcome.FAILED: Cue.FAILED, Outcome.SKIPPED: Cue.SKIPPED}


@dataclass(frozen=True, slots=True)
class Excerpt:
    """Each has a row for each token. The first token is not shown to the note."""

    ids: list[int]
    lines: NDArray[np.int64]
    keys: list[frozenset[str]]
    cues: NDArray[np.float32]
    links: NDArray[np.bool_]


def excerpt_of(log: Log, claims: Sequence[str], tokenizer: Tokenizer) -> Excerpt:
    worded = [_in_words(log, number) for number in range(len(log.lines))]
    encoded = [tokenizer.encode(line, add_special_tokens=False) for line in worded]
    shapes = [re.sub(r"\d+", "0", line) for line in worded]
    of_cells = list(_cell_cues(log))
    ids, lines, keys, fields = [base.START], [-1], [frozenset[str]()], [(-1, -1)]
    cues = [list[Cue]()]
    for line in _chosen(log, claims, encoded, shapes):
        terms, own = terms_of(worded[line]), list(_line_cues(log, line, shapes))
        cells = [(cell.key, cue) for cell, cue in of_cells if cell.line == line]
        ids += encoded[line].ids[:_LINE_TOKENS]
        for at, span in enumerate(encoded[line].offsets[:_LINE_TOKENS]):
            lines.append(line)
            keys.append(keys_at(span, terms))
            fields.append(_field(worded[line], span[1] - 1))
            cues.append([*own, *[Cue.STARTS_LINE] * (not at), *(cue for k, cue in cells if k in keys[-1])])
    table = np.zeros((len(ids) + 1, len(Cue)), np.float32)
    for row, some in zip(table, cues, strict=False):
        row[some] = 1
    numbers, keys = np.array([*lines, -1]), [*keys, frozenset()]
    return Excerpt([*ids, base.END], numbers, keys, table, _links(log, numbers, keys, [*fields, (-1, -1)]))


def sharing(some: Sequence[frozenset[str]], others: Sequence[frozenset[str]]) -> NDArray[np.bool_]:
    """Which of some tokens are of the same term as which of the others."""
    rows = {keys: [not keys.isdisjoint(other) for other in others] for keys in set(some)}
    return np.array([rows[keys] for keys in some], bool)


def _chosen(log: Log, claims: Sequence[str], encoded: Sequence[Encoding], shapes: list[str]) -> list[int]:
    """Whole lines, in order. Each claim gets its best line before any gets its second."""
    bearing = [lines for text in claims for lines in Support(text, log).bearing.values()]
    ranked = [line for rank in zip_longest(*bearing) for line in rank if line is not None]
    failures = [number for number, seen in enumerate(log.outcomes) if Outcome.FAILED in seen]
    ends = [line for run in reversed(log.runs) for line in (*run[:1], *run[-2:], *run[1:2])]
    needed = [*ends[:3], *failures[-1:], *ranked, *ends]
    context = sorted(
        range(len(shapes)),
        key=lambda line: (line not in failures, min((abs(line - n) for n in ranked), default=0), -line),
    )
    chosen, size = set[int](), 0
    for lines, limit in (needed, _NEEDED_TOKENS), (context, _CONTEXT_TOKENS):
        for line in lines:
            cost = min(len(encoded[line]), _LINE_TOKENS)
            is_listed = lines is context and shapes.count(shapes[line]) > _ALIKE
            is_repeat = is_listed and any(shapes[other] == shapes[line] for other in chosen)
            if line not in chosen and size + cost <= limit and not is_repeat:
                chosen.add(line)
                size += cost
    return sorted(chosen)


def _in_words(log: Log, number: int) -> str:
    """In words that the base model knows: it was not trained on shells."""
    line = log.lines[number]
    if number in log.commands:
        is_silent = number == len(log.lines) - 1
        return f"{'Then ran' if number else 'Ran'} {line[2:]}:{' no output.' if is_silent else ''}"
    if status := re.fullmatch(r"(?:exit|rc)[ =](\d+)", line):
        return f"exit {status[1]}, {'success' if status[1] == '0' else 'failure'}."
    return f"{line};"


def _line_cues(log: Log, line: int, shapes: list[str]) -> Iterator[Cue]:
    yield from map(_OF_OUTCOME.__getitem__, log.outcomes[line])
    run = log.runs[at := log.run_of(line)]
    has_failed = log.has_failed(run)
    found = {
        Cue.COMMAND: line in log.commands,
        Cue.RUN_FAILED: has_failed,
        Cue.RUN_PASSED: not has_failed and any(Outcome.PASSED in log.outcomes[other] for other in run),
        Cue.NEXT_RUN_FAILED: any(map(log.has_failed, log.runs[at + 1 : at + 2])),
        Cue.FIRST_RUN: at == 0,
        Cue.LAST_RUN: at == len(log.runs) - 1,
        Cue.ALSO_EARLIER: shapes[line] in shapes[: run.start],
        Cue.ALSO_LATER: shapes[line] in shapes[run.stop :],
    }
    yield from (cue for cue, is_so in found.items() if is_so)


def _cell_cues(log: Log) -> Iterator[tuple[Cell, Cue]]:
    for column in columns_of(log):
        values = [cell.value for cell in column]
        ends = {min(values): Cue.LOWEST, max(values): Cue.HIGHEST}
        yield from ((cell, ends[cell.value]) for cell in column if cell.value in ends)
    for before, after in changes_of(log):
        change = after.value - before.value
        yield after, Cue.ROSE if change > 0 else Cue.FELL if change else Cue.STAYED


def _field(line: str, position: int) -> tuple[int, int]:
    """Which field of a row a character is in, from the left and from the right."""
    divider = "|" if "|" in line else "," if is_csv(line) else " "
    return line.count(divider, 0, position), line.count(divider, position)


def _links(
    log: Log, lines: NDArray[np.int64], keys: list[frozenset[str]], fields: list[tuple[int, int]]
) -> NDArray[np.bool_]:
    runs = np.array([log.run_of(line) if line >= 0 else -1 for line in lines])
    same_run, is_command = np.equal.outer(runs, runs), np.isin(lines, list(log.commands))
    is_heading = np.isin(lines, [line for run in log.runs for line in sorted(log.output(run))[:2]])
    left, right = (np.equal.outer(side, side) for side in np.array(fields).T)
    heading = same_run & is_heading & np.greater.outer(lines, lines) & (left | right)
    return np.stack(
        [np.equal.outer(lines, lines), same_run, same_run & is_command, heading, sharing(keys, keys)], -1
    )
