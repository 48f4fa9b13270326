"""Whether a text gives a credential away. The verifier and `fanboard capture` both ask."""

from fanboard_secrets.catalogue import is_catalogued
from fanboard_secrets.disguises import readings
from fanboard_secrets.passwords import states_password
from fanboard_secrets.shapes import has_known_shape

__all__ = ["holds_common_secret", "holds_secret"]


def holds_secret(text: str) -> bool:
    """By our own rules and Kingfisher's catalogue. If Kingfisher is not installed, it raises."""
    return any(_is_common(reading) or is_catalogued(reading) for reading in readings(text))


def holds_common_secret(text: str) -> bool:
    """By our own rules alone: private keys, passwords and the best-known providers' keys."""
    return any(map(_is_common, readings(text)))


def _is_common(text: str) -> bool:
    return has_known_shape(text) or states_password(text)
