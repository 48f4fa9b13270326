"""Choosing the passages of a long text that bear on a note.

The note's writer picks the words, so what could tell against the note is kept whatever they are: the command,
the last line, the last summary and the last failure. Only lines that hold a wanted word are ever looked at,
so a megabyte costs little more than a page.
"""

import math
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice

from fanboard_domain.board.terms import terms_of

Span = tuple[int, int]

_LINES_LEFT_OUT = "[{} lines left out]\n"
_WORDS_LEFT_OUT = " [...] "
_LONGEST_PASSAGE = 240
_PLACES_A_WORD = 24
_BEST, _MATCHES = 3, 16
# What a term is still worth once a chosen passage has it, and a passage beside the best one.
_REPEATED, _FAINTEST = 0.4, 0.1
_LONGEST_WORD = 24

_SUMMARY_CUES = ("pass", "fail", "error", "test", "exit", "build", "problem", "example")
_SUMMARY = re.compile(
    r"\b\d+ (?:tests? |examples?, \d+ )?(?:pass(?:ed|ing)|fail(?:ed|ing|ures?)|errors?|problems?)\b"
    r"|\b(?:pass(?:ed)?|fail(?:ed|ures)?|errors)(?:[:=] ?| )\d+\b|\bbuild (?:succe|fail)|^ran \d+ test"
)
_FAILURE_CUES = ("fail", "err", "fatal", "panic", "exception", "not ok", "abort", "killed", "fault", "✗", "✕")
_FAILURE = re.compile(
    r"(?<![\w/.-])(?<!\b0 )(?<!\bno )(?:fail(?:ed|ing|ures?)?|errors?|err!|fatal|panic(?:ked)?"
    r"|not ok|aborted|killed|segmentation fault|[✗✕])"
    r"(?![\w/-]|\.\w|[:= ] ?0\b)|\w(?:error|exception):"
)


def choose(text: str, note: str, *sizes: int) -> Iterator[list[Span]]:
    """For each of some rising sizes, passages in order, whose `quote` has at most so many characters.

    Each choice holds all of the one before it.
    """
    if len(text) <= sizes[0]:
        yield from ([(0, len(text))] for _ in sizes)
        return
    page = _Page(text, min(sizes[0] // 5, _LONGEST_PASSAGE))
    wanted, spans = _by_worth(page, note, len(text.rstrip())), list[Span]()
    for size in sizes:
        chosen = _Chosen(text, size, spans)
        for span in wanted:
            chosen.add(span)
        first, last = wanted[:2]
        while last[0] > 0 and chosen.add(last := page.before(last[0])):
            chosen.add(following := page.after(first[1]))
            first = following if chosen.holds(following) else first
        yield (spans := [(0, len(text))] if len(text) <= size else chosen.spans)


def quote(text: str, spans: Iterable[Span]) -> str:
    """The passages, with a mark wherever something is left out."""
    parts, done = list[str](), 0
    for start, end in [*spans, (len(text), len(text))]:
        if start > done:
            parts.append(_mark(text, done, start))
        parts.append(text[start:end])
        done = end
    return "".join(parts)


def shows_failure(text: str) -> bool:
    return _FAILURE.search(text.lower()) is not None


def joined(spans: Iterable[Span], closer_than: int = 1) -> list[Span]:
    found: list[Span] = []
    for start, end in sorted(spans):
        if found and start - found[-1][1] < closer_than:
            found[-1] = (found[-1][0], max(found[-1][1], end))
        else:
            found.append((start, end))
    return found


def _by_worth(page: "_Page", note: str, end: int) -> list[Span]:
    """The first passage and the last lead."""
    first, last = page.after(0), page.before(end)
    summaries = page.last_that(_SUMMARY, _SUMMARY_CUES, 2)
    failures = page.last_that(_FAILURE, _FAILURE_CUES, 4)
    matches = list(islice(page.matching(note), _MATCHES))
    best = matches[:_BEST]
    return [
        *(first, last, *summaries[:1], *best[:1], *failures[:1], *best, page.before(last[0])),
        *(*page.commands_of(best), *summaries, *failures, page.after(first[1])),
        *(*page.around(best, 1), *matches, *page.around(best, 3)),
    ]


def _mark(text: str, start: int, end: int) -> str:
    if not (lines := text.count("\n", start, end)):
        return _WORDS_LEFT_OUT
    return ("\n" if start and text[start - 1] != "\n" else "") + _LINES_LEFT_OUT.format(lines)


class _Chosen:
    def __init__(self, text: str, max_chars: int, spans: Iterable[Span]) -> None:
        self.spans = list(spans)
        self._end, self._max_chars = len(text), max_chars
        self._mark_chars = len(_LINES_LEFT_OUT.format(text.count("\n"))) + 1

    def holds(self, span: Span) -> bool:
        return any(start <= span[0] and span[1] <= end for start, end in self.spans)

    def add(self, span: Span) -> bool:
        """If it fits. A gap that is shorter than its mark is filled."""
        spans = joined([(0, 0), *self.spans, span, (self._end, self._end)], self._mark_chars)
        size = sum(end - start for start, end in spans) + self._mark_chars * (len(spans) - 1)
        if fits := size <= self._max_chars:
            self.spans = [(start, end) for start, end in spans if start < end]
        return fits


class _Page:
    """A passage is a line, or as much of a long line as fits in `width`."""

    def __init__(self, text: str, width: int) -> None:
        # Only this letter grows in lower case, which would shift every position after it.
        self._text, self._width = text.replace("İ", "i").lower(), max(width, 1)

    def after(self, position: int) -> Span:
        return self._passage(position, lead=0)

    def before(self, position: int) -> Span:
        return self._passage(max(position - 1, 0), lead=self._width - 1)

    def around(self, spans: list[Span], reach: int) -> Iterator[Span]:
        for start, end in spans:
            for _ in range(reach):
                yield (following := self.after(end))
                yield (preceding := self.before(start))
                start, end = preceding[0], following[1]

    def commands_of(self, spans: list[Span]) -> Iterator[Span]:
        """In a log of several commands, the ones that printed these."""
        for start, _ in spans:
            with suppress(ValueError):
                yield self.after(self._text.rindex("\n$ ", 0, start) + 1)

    def last_that(self, pattern: re.Pattern[str], cues: Iterable[str], most: int) -> list[Span]:
        spans = sorted(self._holding(cues), reverse=True)
        return list(islice((span for span in spans if pattern.search(self._text[slice(*span)])), most))

    def matching(self, note: str) -> Iterator[Span]:
        """Best first: each has the most of the note's rarer terms that those before it lack."""
        counts = {term: count for term in sorted(_terms(note)) if (count := self._text.count(term))}
        worth = {term: math.log(1 + len(self._text) / self._width / count) for term, count in counts.items()}
        held = {span: _terms_in(self._text[slice(*span)], counts) for span in self._holding(counts)}

        def score(span: Span) -> tuple[float, Span]:
            return sum(map(worth.__getitem__, held[span])), span

        least = 0.0
        while held and (top := max(map(score, held)))[0] > least:
            least = least or top[0] * _FAINTEST
            yield top[1]
            for term in held.pop(top[1]):
                worth[term] *= _REPEATED

    def _holding(self, words: Iterable[str]) -> set[Span]:
        """The passages with each word's last few places."""
        found = set[Span]()
        for word in words:
            end = len(self._text)
            for _ in range(_PLACES_A_WORD):
                if (position := self._text.rfind(word, 0, end)) < 0:
                    break
                found.add(span := self._passage(position, lead=self._width // 3))
                end = span[0]
        return found

    def _passage(self, position: int, lead: int) -> Span:
        """A long line is cut `lead` characters before the position, and between words if it has any."""
        text, width = self._text, self._width
        start = text.rfind("\n", max(position - width, 0), position) + 1 or max(position - width, 0)
        end = text.find("\n", position, position + width) + 1 or min(position + width + 1, len(text))
        if end - start <= width:
            return start, end
        if start < position - lead:
            start = position - lead
            start = text.find(" ", start, min(start + _LONGEST_WORD, position)) + 1 or start
        if end > start + width:
            end = start + width
            end = text.rfind(" ", max(end - _LONGEST_WORD, position), end) + 1 or end
        return start, end


def _terms(note: str) -> set[str]:
    """As they may stand in a text: `retri` is the stem of `retry`, and terms have lost their accents."""
    stems = {term.removesuffix("i") if len(term) > 4 else term for term in terms_of(note)}
    words = re.findall(r"\w+", re.sub(r"(?<=\d),(?=\d{3})", "", note.lower()))
    return stems | {word for word in words if word.isdigit() or not word.isascii()}


def _terms_in(passage: str, terms: Iterable[str]) -> list[str]:
    """A number or a very short word counts only where it stands whole."""
    whole = set(re.findall(r"[a-z]+|\d+", passage))
    return [
        term
        for term in terms
        if term in passage
        and (term in whole or not (term.isdigit() or (len(term) < 3 and term.isascii() and term.isalpha())))
    ]
