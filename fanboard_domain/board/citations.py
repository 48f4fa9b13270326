"""What the verifier, `expand_note` and the scans see of the text that a note cites. Each sees all that the
one before it does.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from fanboard_domain.board.evidence import MAX_EXCERPT_CHARS, excerpt
from fanboard_domain.board.passages import Span, choose, joined, quote
from fanboard_secrets.disguises import without_colours

JUDGED_CHARS = 1200

_MARGIN_CHARS = 120


@dataclass(frozen=True, slots=True)
class Citation:
    """`passages` are kept with the note for `expansion`, and are None where it can show the whole source."""

    judged: str
    passages: list[Span] | None
    to_scan: list[str]


def cite(source: str, note: str) -> Citation:
    text = without_colours(source)
    choices = choose(text, note, JUDGED_CHARS, MAX_EXCERPT_CHARS)
    judged = next(choices)
    if len(source) <= MAX_EXCERPT_CHARS:
        return Citation(quote(text, judged), None, [text])
    shown = [*next(choices), _end_of(text)]
    surroundings = quote(text, joined(_with_margin(text, span) for span in shown))
    # The head and tail too, since `expansion` shows them once an erasure has changed the source's length.
    return Citation(quote(text, judged), shown, [quote(text, shown), surroundings, expansion(source, None)])


def expansion(source: str, passages: Sequence[Span] | None) -> str:
    """The head and tail for a note that has no passages, or whose source has since changed its length."""
    text = without_colours(source)
    if passages and tuple(passages[-1]) == _end_of(text):
        return quote(text, passages)
    return without_colours(excerpt(source))


def _end_of(text: str) -> Span:
    return len(text), len(text)


def _with_margin(text: str, span: Span) -> Span:
    """A note must not pick a secret out from beside the words that would give it away."""
    start, end = span
    opening = text.rfind("-----BEGIN ", max(start - MAX_EXCERPT_CHARS, 0), start)
    is_in_block = opening >= 0 and text.find("-----END ", opening, start) < 0
    return max((opening if is_in_block else start) - _MARGIN_CHARS, 0), min(end + _MARGIN_CHARS, len(text))
