"""Taking the secrets out of a text, and leaving the rest."""

import re

from fanboard_secrets import holds_common_secret

MASK = "[secret]"

_KEY_LABEL = "[A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)? ?"
_PRIVATE_KEY = re.compile(rf"-{{0,10}}BEGIN {_KEY_LABEL}--.*?(?:END {_KEY_LABEL}-+|\Z)", re.DOTALL)
# A password is known by the words before it, as in "the password for the staging database is now ...".
_WORDS_OF_CONTEXT = 10


def mask_secrets(text: str) -> str:
    """By our own rules, which need nothing loaded. Each word that completes a secret is replaced."""
    if not holds_common_secret(text):
        return text
    return "\n".join(map(_masked_line, _PRIVATE_KEY.sub(MASK, text).split("\n")))


def _masked_line(line: str) -> str:
    if not holds_common_secret(line):
        return line
    words, start = line.split(" "), 0
    for place in range(len(words)):
        if holds_common_secret(" ".join(words[max(start, place - _WORDS_OF_CONTEXT) : place + 1])):
            words[place], start = MASK, place + 1
    masked = " ".join(words)
    return masked if MASK in words else MASK
