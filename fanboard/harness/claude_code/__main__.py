"""The hook command: `python -m fanboard.harness.claude_code HOME`, with the event on standard input.

It exits with 0 whatever happens, and loads the client only if there is something to ask the service.
"""

import json
import os
import signal
import sys
from pathlib import Path
from typing import Any

from fanboard.environment import setting
from fanboard.harness.claude_code.session_cache import SPEAKER_ARGUMENT, SessionCache, Speaker
from fanboard.harness.claude_code.strictness import COORDINATION_TOOLS, denial
from fanboard.startup import trim_startup

Json = dict[str, Any]

_DEFAULT_SECONDS = 3
# A person waits for a slash command, and no work is held up meanwhile.
_COMMAND_SECONDS = 12
# Claude Code takes no more context than this from one hook.
_CONTEXT_CHARS = 10_000
_NO_ANSWER = "Fanboard did not answer in time. `/mission status` tells whether the command took effect."
# When the whole program is one session, as under a runner, its subagents get no sessions of their own.
_EVENTS_UNDER_A_TOKEN = ("SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolBatch")


def respond(event: Json, cache: SessionCache) -> Json | None:
    name, speaker = event["hook_event_name"], Speaker.of(event)
    if name == "PreToolUse":
        return _before_tool(event, cache, speaker)
    if name == "UserPromptExpansion":
        return _on_command(event, cache)
    if name == "SessionStart" and not speaker.agent_id:
        cache.forget_briefing(speaker)  # Now, so that a later hook makes up for this one if it fails.
    return _as_context(event, _ask_service(event, cache)) if _should_ask(name, cache, speaker) else None


def _before_tool(event: Json, cache: SessionCache, speaker: Speaker) -> Json | None:
    tool = event["tool_name"]
    if tool.startswith("mcp__fanboard__"):
        named = {**event["tool_input"], SPEAKER_ARGUMENT: speaker.as_argument()}
        return None if setting("FANBOARD_TOKEN") else _specific(event, updatedInput=named)
    if tool in COORDINATION_TOOLS or not speaker.may_coordinate:
        return None
    if not cache.is_strict(speaker) and _should_ask("PreToolUse", cache, speaker):
        _ask_service(event, cache)  # A mission may have been started from outside.
    return _specific(event, **denial(tool)) if cache.is_strict(speaker) else None


def _on_command(event: Json, cache: SessionCache) -> Json | None:
    """If it fails the prompt is stopped, or the model would take up the goal with every tool."""
    try:
        return _as_context(event, _ask_service(event, cache, _COMMAND_SECONDS, if_late=_stop(_NO_ANSWER)))
    except Exception as error:
        return _stop(str(error))


def _should_ask(name: str, cache: SessionCache, speaker: Speaker) -> bool:
    if setting("FANBOARD_TOKEN"):
        wanted = name in _EVENTS_UNDER_A_TOKEN and not speaker.agent_id
    else:
        wanted = name == "SubagentStart" or cache.session_of(speaker) is not None
    return wanted and (name != "UserPromptSubmit" or speaker.may_coordinate) and not cache.service_is_down


def _ask_service(
    event: Json, cache: SessionCache, at_least_seconds: float = 0, if_late: Json | None = None
) -> str | None:
    trim_startup()
    from fanboard.harness.claude_code.hooks import answer

    def give_up(*_: object) -> None:
        """Without unwinding, which would wait for a name look-up that hangs."""
        try:
            _print(if_late)
            cache.note_service_down()
        finally:
            os._exit(0)

    seconds = float(setting("FANBOARD_HOOK_SECONDS") or _DEFAULT_SECONDS)
    signal.signal(signal.SIGALRM, give_up)
    signal.setitimer(signal.ITIMER_REAL, max(seconds, at_least_seconds))
    try:
        return answer(event, cache)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def _as_context(event: Json, text: str | None) -> Json | None:
    return _specific(event, additionalContext=text[:_CONTEXT_CHARS]) if text else None


def _specific(event: Json, **members: Any) -> Json:
    return {"hookSpecificOutput": {"hookEventName": event["hook_event_name"], **members}}


def _stop(reason: str) -> Json:
    return {"decision": "block", "reason": reason}


def _print(output: Json | None) -> None:
    if output:
        print(json.dumps(output), flush=True)


def main() -> None:
    try:
        os.environ["FANBOARD_HOME"] = home = sys.argv[1]
        _print(respond(json.load(sys.stdin.buffer), SessionCache(Path(home))))
    except Exception as error:
        print(f"Fanboard's hook did nothing: {error!r}", file=sys.stderr)


if __name__ == "__main__":
    main()
