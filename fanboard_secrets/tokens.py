"""Secrets that are certain: a provider's token, a private key, or a value that is known to be one.

A guess, such as the text after `password=`, is good enough to mask in a log. It is no reason to refuse or
alter somebody's work, since tests are full of made-up passwords.
"""

import re
from base64 import b64decode
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from fanboard_secrets.disguises import without_colours
from fanboard_secrets.masking import MASK, mask_secrets
from fanboard_secrets.shapes import spans_of_providers_keys

_LABEL = "[A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?"
_PRIVATE_KEY = re.compile(
    rf"-----BEGIN {_LABEL}-----(?=.{{0,200}}?[A-Za-z0-9+/]{{40}}).{{0,20000}}?-----END {_LABEL}-----",
    re.DOTALL,
)
_BASE64 = re.compile(r"[A-Za-z0-9+/]{16,}")
# In JSON, a key that starts a line comes straight after the letter of an escape.
_ESCAPED_SPACE = re.compile(r"\\[nrt]")


@dataclass(frozen=True, slots=True)
class Secrets:
    """`known` maps each known value to the name of its variable."""

    known: dict[str, str] = field(default_factory=dict, repr=False)

    def find(self, text: str) -> Iterator[tuple[str, str]]:
        """Each secret in the text, as it is written there, and what kind it is."""
        yield from self._in_plain(text)
        for run in _BASE64.findall(text):
            decoded = b64decode(run[: len(run) - (len(run) % 4 == 1)] + "==")
            if decoded.isascii() and (found := next(self._in_plain(decoded.decode()), None)):
                yield run, f"{found[1]}, in base64,"

    def _in_plain(self, text: str) -> Iterator[tuple[str, str]]:
        yield from ((value, f"the value of {name}") for value, name in self.known.items() if value in text)
        yield from ((key[0], "a private key") for key in _PRIVATE_KEY.finditer(text))
        for start, end in spans_of_providers_keys(_ESCAPED_SPACE.sub("  ", text)):
            if not text[start:end].endswith("EXAMPLE"):  # As in the docs of AWS.
                yield text[start:end], "a provider's token"

    def mask(self, text: str) -> str:
        if "\x1b" in text and any(secret not in text for secret, _ in self.find(without_colours(text))):
            text = without_colours(text)
        for secret in sorted({secret for secret, _ in self.find(text)}, key=len, reverse=True):
            text = text.replace(secret, MASK)
        return text

    def mask_json(self, value: Any) -> Any:
        """Each text in decoded JSON."""
        if isinstance(value, dict):
            return {self.mask(name): self.mask_json(member) for name, member in value.items()}
        if isinstance(value, list):
            return [self.mask_json(item) for item in value]
        return self.mask(value) if isinstance(value, str) else value

    def mask_output(self, text: str) -> str:
        """With the guesses too."""
        return mask_secrets(self.mask(text))
