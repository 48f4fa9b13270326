"""Taking the secrets out of a text, and leaving the rest."""

import re

from fanboard_secrets import holds_common_secret
from fanboard_secrets.passwords import spans_of_passwords
from fanboard_secrets.shapes import spans_of_keys

MASK = "[secret]"

_KEY_LABEL = "[A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)? ?"
_PRIVATE_KEY = re.compile(rf"-{{0,10}}BEGIN {_KEY_LABEL}--.*?(?:END {_KEY_LABEL}-+|\Z)", re.DOTALL)
# In JSON, a key that starts a line comes straight after the letter of an escape.
_ESCAPED_SPACE = re.compile(r"\\[nrt]")
_END_OF_WORD = re.compile(r"""[\s"'`\\]|\Z""")


def mask_secrets(text: str) -> str:
    """By our own rules, which need nothing loaded, in time that is linear in the text's length.

    A secret that is disguised by colours, lookalikes or invisible characters takes its whole line with it.
    """
    masked = _mask_words(_PRIVATE_KEY.sub(MASK, text))
    if _is_plain(masked) or not holds_common_secret(masked):
        return masked
    lines = masked.split("\n")
    disguised = {line for line in set(lines) if not _is_plain(line) and holds_common_secret(line)}
    return "\n".join(MASK if line in disguised else line for line in lines)


def _is_plain(text: str) -> bool:
    return text.isascii() and "\x1b" not in text


def _mask_words(text: str) -> str:
    """A rule may match only the start of a secret, so the rest of its word goes too."""
    spaced = _ESCAPED_SPACE.sub("  ", text)
    kept, done = list[str](), 0
    for start, end in sorted([*spans_of_keys(spaced), *spans_of_passwords(spaced)]):
        if end > done and (word_end := _END_OF_WORD.search(text, end)):
            kept += [text[done:start], MASK] if start >= done else []
            done = word_end.start()
    return "".join([*kept, text[done:]])
