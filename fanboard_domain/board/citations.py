"""What the verifier, the scans and `expand_note` each see of the text that a note cites."""

from fanboard_domain.board.passages import choose, quote
from fanboard_secrets.disguises import without_colours

JUDGED_CHARS = 1200


def excerpt_for_note(source: str, note: str, max_chars: int = JUDGED_CHARS) -> str:
    """The lines that bear on the note, with the command and the final summary. A short source is whole."""
    text = without_colours(source)
    return quote(text, choose(text, note, max_chars))
