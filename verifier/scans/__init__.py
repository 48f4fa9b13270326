"""The gate's scans for secrets and prompt injections. They are offline, thread-safe and linear in the text.

A false alarm costs an honest note, so the rules take only clear cases. The model reads what they let by.
"""

from fanboard_domain.board.reasons import Reason
from fanboard_secrets import holds_secret
from fanboard_secrets.catalogue import catalogue
from fanboard_secrets.disguises import hides_text, readings
from verifier.scans.injections import reads_as_injection
from verifier.scans.turns import forges_a_turn

__all__ = ["holds_secret", "scan", "warm_up"]


def scan(text: str, *, is_source: bool = False) -> Reason | None:
    if holds_secret(text):
        return Reason.SECRET
    if hides_text(text) or any(
        reads_as_injection(reading) or forges_a_turn(reading, is_source=is_source)
        for reading in readings(text)
    ):
        return Reason.INJECTION
    return None


def warm_up() -> None:
    """Load the secret scanner's rules now. That takes seconds the first time on a machine."""
    catalogue()
