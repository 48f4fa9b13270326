"""Credentials that are known by their shape: Kingfisher's catalogue, and what it passes over."""

import functools
import re
import threading
from typing import TYPE_CHECKING

from verifier.scans.passwords import states_password
from verifier.scans.placeholders import is_placeholder

if TYPE_CHECKING:
    from kingfisher_sdk import Scanner

# Kingfisher skips a key whose checksum fails or that says EXAMPLE, but a mistyped key is still given away.
# Each shape opens with a literal, which `re` finds far faster than it tries alternatives.
_SHAPES = [
    re.compile(rf"{prefix}(?<![A-Za-z0-9]{prefix}){rest}", re.ASCII)
    for prefix, rest in [
        ("fb", r"[ks]_(?P<key>[\w-]{43})"),  # Fanboard's own
        ("A", r"[KS]IA(?P<key>[A-Z0-9]{16})\b"),  # AWS
        ("AIza", r"(?P<key>[\w-]{35})"),  # Google
        ("gh", r"[pousr]_(?P<key>[A-Za-z0-9]{30,255})"),
        ("github_pat_", r"(?P<key>\w{40,255})"),
        ("glpat-", r"(?P<key>[\w-]{20,255})"),
        ("hf_", r"(?P<key>[A-Za-z0-9]{34,255})"),
        ("npm_", r"(?P<key>[A-Za-z0-9]{36})"),
        ("pypi-", r"(?P<key>AgE[\w-]{50})"),
        ("sk-", r"(?:(?:ant|proj|svcacct|or)-(?=[\w-]{20})|(?=[A-Za-z0-9]{20}))(?P<key>[\w-]{20,255})"),
        ("[sr]k_", r"(?:live|test)_(?P<key>[A-Za-z0-9]{16,255})"),  # Stripe
        ("xox", r"[abeprs]-(?P<key>\d[A-Za-z0-9-]{16,255})"),  # Slack
        (r"hooks\.slack\.com/services/", r"\w{1,20}/\w{1,20}/(?P<key>\w{20,64})"),
        ("eyJ", r"(?<![_-]eyJ)[\w-]{8,}+\.(?P<key>eyJ[\w-]{8,}+\.[\w-]{8})"),  # A signed JWT
    ]
]
_PRIVATE_KEY = re.compile(r"BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)? ?--")
# These two take `user:password@host` and the like for real. `passwords.py` decides such cases.
_OVERRULED = ("generic-credential-uri", "generic-password")

_loading = threading.Lock()


def shows_secret(text: str) -> bool:
    return bool(
        _PRIVATE_KEY.search(text)
        or any(_fits(shape, text) for shape in _SHAPES)
        or states_password(text)
        or _is_catalogued(text)
    )


def catalogue() -> "Scanner":
    with _loading:
        return _load_catalogue()


@functools.cache
def _load_catalogue() -> "Scanner":
    from kingfisher_sdk import Scanner

    # A policy would let a text exempt itself with a comment, and dedup would pass a key the second time.
    return Scanner(dedup=False, policy=None)


def _is_catalogued(text: str) -> bool:
    return any(
        finding.visible and not finding.rule_id.endswith(_OVERRULED) and not is_placeholder(finding.secret)
        for finding in catalogue().scan(text)
    )


def _fits(shape: re.Pattern[str], text: str) -> bool:
    return shape.search(text) is not None and any(
        not is_placeholder(found["key"]) for found in shape.finditer(text)
    )
