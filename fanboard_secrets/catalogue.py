"""Kingfisher's catalogue of providers' credentials. It takes 44 MB, so the light distribution may lack it."""

import functools
import threading
from importlib.util import find_spec
from typing import TYPE_CHECKING

from fanboard_secrets.passwords import is_harmless_url
from fanboard_secrets.placeholders import is_placeholder

if TYPE_CHECKING:
    from kingfisher_sdk import Scanner

# These two take `user:password@host` and the like for real. `passwords.py` decides such cases.
_OVERRULED = ("generic-credential-uri", "generic-password")

_loading = threading.Lock()


def has_catalogue() -> bool:
    return find_spec("kingfisher_sdk") is not None


def catalogue() -> "Scanner":
    with _loading:
        return _load_catalogue()


@functools.cache
def _load_catalogue() -> "Scanner":
    from kingfisher_sdk import Scanner

    # A policy would let a text exempt itself with a comment, and dedup would pass a key the second time.
    return Scanner(dedup=False, policy=None)


def is_catalogued(text: str) -> bool:
    return any(
        finding.visible
        and not finding.rule_id.endswith(_OVERRULED)
        and not (is_placeholder(finding.secret) or is_harmless_url(finding.secret))
        for finding in catalogue().scan(text)
    )
