"""What an agent program says of its own run: its answer, its bill, and what stopped it.

The forms are those of Claude Code 2.1 and Codex 0.177. Any other program can give its bill as the last line
of its standard output: `{"fanboard_usage": {"tokens": 1200, "cost": 0.04}}`, with either member left out.

Each text may be the tail of a longer one, so its first line may be cut.
"""

import json
import re
from typing import Any

from pydantic import ValidationError

from fanboard.harness.runner.program import TAIL_CHARS, ProgramRun, tail
from fanboard_domain.work.attempts import AgentUsage

Event = dict[str, Any]

_CLAUDE_LIMIT = re.compile(
    r"API Error: (Request rejected \(429\)|[45]29\b|400 You have reached your specified .*usage limits)"
    r"|(API Error: )?(Credit balance is too low|Repeated 529 Overloaded errors"
    r"|Server is temporarily limiting requests|\w+ is experiencing high load"
    r"|You've (hit|reached) your [\w' ]{0,40}limit( for this week)?($|\.| ·)"
    r"|You're out of (extra usage|usage credits)|Your org is out of usage)"
)
_CODEX_LIMIT = re.compile(
    r"(exceeded retry limit, last status:|unexpected status) [45]29\b|rate limit exceeded: "
    r"|You.ve hit your usage limit|You hit your spend cap|Your workspace is out of credits"
    r"|Quota exceeded\. Check your plan|Selected model is at capacity"
    r"|We.re currently experiencing high demand"
)
_CODEX_ERROR = "ERROR: "
_CODEX_TOKENS = re.compile(r"^tokens used\n(\d[\d,. \u00a0\u202f]{0,20})\s*\Z", re.MULTILINE)
# Tokens read from a cache are left out, as they are from the figure that Codex prints.
_CLAUDE_TOKENS = ("inputTokens", "cacheCreationInputTokens", "outputTokens")


def quota_message(output: str, errors: str) -> str | None:
    """For a program that failed: its words, if a usage limit, a rate limit or an overload is why.

    Only its closing words count, so a limit that it got past, or that a test or the model spoke of, does not.
    """
    events = _events(output)
    if result := _last(events, "result"):
        said = _text(result, "result") if result.get("is_error") else ""
        limited = said and result.get("api_error_status") in (429, 529)
        return said if limited else _matching(_CLAUDE_LIMIT, said)
    if failure := _last(events, "turn.failed"):
        return _matching(_CODEX_LIMIT, _text(failure.get("error"), "message"))
    closing = _last_line(_CODEX_TOKENS.sub("", errors))
    if closing.startswith(_CODEX_ERROR) and _CODEX_LIMIT.match(said := closing.removeprefix(_CODEX_ERROR)):
        return said
    return _matching(_CLAUDE_LIMIT, _last_line(output))


def reason_for(failed: ProgramRun, chars: int = TAIL_CHARS) -> str:
    """The error that Claude Code or Codex names in its JSON, or else the end of what the program printed."""
    events = _events(failed.output)
    result, failure = _last(events, "result") or {}, _last(events, "turn.failed") or {}
    said = _text(result, "result") if result.get("is_error") else _text(failure.get("error"), "message")
    return f"The program {failed.how}: {tail(said, chars)}" if said else failed.reason(chars)


def usage_of(output: str, errors: str) -> AgentUsage | None:
    """None if the program gave no figures, or ones that make no sense."""
    events = _events(output)
    try:
        if own := _own_usage(output):
            return AgentUsage.model_validate(own)
        if result := _last(events, "result"):
            # Unlike `usage`, this covers its subagents.
            models = result["modelUsage"].values()
            tokens = sum(model[kind] for model in models for kind in _CLAUDE_TOKENS)
            return AgentUsage(tokens=tokens, cost=result["total_cost_usd"])
        if turn := _last(events, "turn.completed"):
            used = turn["usage"]
            return AgentUsage(
                tokens=used["input_tokens"] - used["cached_input_tokens"] + used["output_tokens"]
            )
        if printed := _CODEX_TOKENS.search(errors):
            return AgentUsage(tokens=int(re.sub(r"\D", "", printed[1])))
    except (AttributeError, KeyError, TypeError, ValidationError):
        pass
    return None


def summary_of(output: str) -> str:
    """The agent's final answer if the output is Claude Code's or Codex's JSON, or else all of the output."""
    events = _events(output)
    if (result := _last(events, "result")) and "session_id" in result:
        return _text(result, "result") or output
    items = [event.get("item") for event in events if event.get("type") == "item.completed"]
    answers = [_text(item, "text") for item in items if _text(item, "type") == "agent_message"]
    return answers[-1] if answers else output


def conversation_of(output: str) -> str | None:
    """The id by which Claude Code or Codex resumes this run, if its output still holds that."""
    events = _events(output)
    named = _text(_last(events, "result"), "session_id") or _text(
        _last(events, "thread.started"), "thread_id"
    )
    return named if re.fullmatch(r"\w[\w-]*", named) else None


def _events(output: str) -> list[Event]:
    # JSON may hold U+2028 unescaped, at which `splitlines` would cut it.
    return [event for line in output.split("\n") for event in _events_in(line)]


def _events_in(line: str) -> list[Event]:
    """With `--output-format json --verbose`, Claude Code prints all of its events as one array."""
    try:
        value = json.loads(line) if line.startswith(("{", "[{")) else None
    except (ValueError, RecursionError):
        return []
    return [each for each in (value if isinstance(value, list) else [value]) if isinstance(each, dict)]


def _own_usage(output: str) -> object:
    return next((event.get("fanboard_usage") for event in _events_in(_last_line(output))), None)


def _last(events: list[Event], kind: str) -> Event | None:
    return next((event for event in reversed(events) if event.get("type") == kind), None)


def _text(holder: object, name: str) -> str:
    """JSON can spell a NUL or half a surrogate pair, and the service stores neither."""
    value = holder.get(name) if isinstance(holder, dict) else None
    return re.sub("[\0\ud800-\udfff]", "\N{REPLACEMENT CHARACTER}", value) if isinstance(value, str) else ""


def _last_line(text: str) -> str:
    return text.rstrip().rpartition("\n")[2]


def _matching(wording: re.Pattern[str], said: str) -> str | None:
    return said if wording.match(said) else None
