"""Which model judges a mission's rounds."""

from fanboard_domain.board.verdicts import LOCAL_CHAT_MODEL, SMALL_GATE
from fanboard_domain.errors import Conflict
from fanboard_domain.settings import Settings


def round_model(settings: Settings, own: str | None) -> str | None:
    """`own` is the tenant's model. The one for notes judges rounds too, unless it is the small gate."""
    name = own or settings.summary_model
    return (settings.round_model or name) if name == SMALL_GATE else name


def require_judge(name: str | None) -> None:
    if name == SMALL_GATE:
        raise Conflict(
            f"No model can judge a mission's rounds: {SMALL_GATE} verifies notes only. Start the service "
            "with FANBOARD_ROUND_MODEL set to a litellm model. With no account, that can be "
            f"{LOCAL_CHAT_MODEL}, which takes a 6.2 GB download and 8 GB of memory."
        )
