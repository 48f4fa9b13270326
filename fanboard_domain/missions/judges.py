"""Which model judges a mission's rounds."""

from fanboard_domain.board.verdicts import OLLAMA_ADVICE, SMALL_GATE, require_supported
from fanboard_domain.errors import Conflict
from fanboard_domain.settings import Settings


def round_model(settings: Settings, own: str | None) -> str | None:
    """`own` is the tenant's model. The one for notes judges rounds too, unless it is the small gate."""
    name = own or settings.summary_model
    return (settings.round_model or name) if name == SMALL_GATE else name


def require_judge(name: str | None) -> None:
    require_supported(name, Conflict)
    if name == SMALL_GATE:
        raise Conflict(
            f"No model can judge a mission's rounds: {SMALL_GATE} verifies notes only. Start the service "
            f"with FANBOARD_ROUND_MODEL set to a litellm model. {OLLAMA_ADVICE}"
        )
