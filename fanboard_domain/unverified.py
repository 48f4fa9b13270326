"""Text that no verifier has passed, such as a summary or a reason, on its way to a model."""

from fanboard_domain.board.evidence import MAX_EXCERPT_CHARS, excerpt
from fanboard_domain.board.render import defused
from fanboard_secrets.masking import mask_secrets


def text_for_model(text: str) -> str:
    """It cannot pass for the board or the operator, nor carry a secret from one agent to another."""
    return defused(mask_secrets(text))


def excerpt_for_model(text: str, max_chars: int = MAX_EXCERPT_CHARS) -> str:
    """Masked before it is cut, since what a cut leaves of a secret no longer looks like one."""
    return excerpt(text_for_model(text), max_chars)
