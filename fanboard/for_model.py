"""A model's tool calls and their answers, whichever harness makes them.

Answers are kept short. And text that no verifier has passed, such as a summary or a reason, must not pass for
the board or the operator, nor carry a secret from one agent to another.
"""

import os
from contextlib import suppress
from typing import Any

from fanboard_domain.board.keys import with_relative_keys
from fanboard_domain.board.render import defused
from fanboard_domain.tool_arguments import clean_arguments
from fanboard_domain.unverified import text_for_model
from fanboard_domain.work import briefs
from fanboard_secrets import holds_common_secret
from fanboard_secrets.environment import secret_values
from fanboard_secrets.masking import MASK, mask_secrets
from fanboard_secrets.tokens import Secrets

LONGEST_WAIT_SECONDS = 45
"""MCP clients give a call 60 s, and a spawn before the wait may take ten."""

_REPORTING_TOOLS = {"worker_complete", "worker_block"}
_BRIEF_TOOLS = {"list_tasks", "wait_tasks", "worker_context"}
# Members of a tool's answer that the service wrote or has masked, or that passed the verifier.
_TRUSTED = {"board", "render", "text", "claims", "operator_messages", "agent", "rejected"}
# Whoever gave a task may have meant to give its worker a credential.
_NOT_MASKED = ("goal", "context")


def arguments_for_model(tool: str, arguments: dict[str, Any], *folders: str) -> dict[str, Any]:
    """`folders` are the agent's working folder, under each name that it has."""
    arguments = clean_arguments(tool, arguments)
    if tool == "share_note":
        return with_relative_keys(arguments, *folders)
    if tool in _REPORTING_TOOLS:  # Only this process knows the values in the agent's environment.
        arguments = Secrets(secret_values(os.environ)).mask_json(arguments)
    with suppress(KeyError, TypeError, ValueError, OverflowError):  # The service says what is wrong with it.
        if float(arguments["wait_seconds"]) > LONGEST_WAIT_SECONDS:
            arguments = arguments | {"wait_seconds": LONGEST_WAIT_SECONDS}
    return arguments | {"brief": True} if tool in _BRIEF_TOOLS else arguments


def answer_for_model(answer: Any) -> Any:
    """A tool's answer, as decoded JSON."""
    if not isinstance(answer, dict):
        return answer
    if {"status", "result"} <= answer.keys():
        answer = briefs.one_task(answer)
    shown = {name: value if name in _TRUSTED else value_for_model(value) for name, value in answer.items()}
    return shown | {name: defused(answer[name]) for name in _NOT_MASKED if answer.get(name)}


def value_for_model(value: Any) -> Any:
    """Any decoded JSON, with each text in it masked and defused."""
    if isinstance(value, dict):
        return {text_for_model(name): _member(name, member) for name, member in value.items()}
    if isinstance(value, list):
        return [value_for_model(item) for item in value]
    return text_for_model(value) if isinstance(value, str) else value


def _member(name: str, value: Any) -> Any:
    """In `{"password": "..."}` only the name shows that the value is a secret."""
    if isinstance(value, str) and mask_secrets(value) == value and holds_common_secret(f"{name}: {value}"):
        return MASK
    return value_for_model(value)
