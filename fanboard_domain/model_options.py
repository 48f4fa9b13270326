"""The options that an operator gives a model: arguments of litellm's `completion`, as a JSON object."""

from typing import Any

from fanboard_domain.arguments import storable_json
from fanboard_domain.board.verdicts import GATE_FIRST
from fanboard_domain.errors import Invalid
from fanboard_domain.json_text import read_json

_COUNTS = ("max_tokens", "max_completion_tokens", "max_input_tokens", "num_ctx")
_NOT_OPTIONS = {
    *("model", "custom_llm_provider", "api_base", "base_url", "api_key"),
    *("messages", "tools", "stream", "n", "mock_response"),
    # These would send the prompt, and the key, to another model.
    *("fallbacks", "context_window_fallback_dict", "model_list"),
}


def read_options(text: str, source: str) -> dict[str, Any]:
    """`source` names where the text came from. No error quotes a value, which may be a credential."""
    try:
        options = storable_json(read_json(text))
    except (Invalid, ValueError) as fault:
        raise Invalid(f"{source}: {fault}") from None
    if not isinstance(options, dict):
        raise Invalid(f'{source} must be a JSON object, such as {{"temperature": 1}}.')
    if taken := sorted(_NOT_OPTIONS & options.keys()):
        raise Invalid(f"{source} cannot set {', '.join(taken)}: Fanboard makes that part of the call.")
    for name in _COUNTS:
        if name in options and not (type(options[name]) is int and options[name] > 0):
            raise Invalid(f"{source}: {name} must be a whole number above 0.")
    if not isinstance(options.get(GATE_FIRST), bool | None):
        raise Invalid(f"{source}: {GATE_FIRST} must be true or false.")
    return options
