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
from fanboard.startup import trim_startup

_DEFAULT_SECONDS = 3
# Claude Code takes no more context than this from one hook.
_CONTEXT_CHARS = 10_000


def respond(event: dict[str, Any], cache: SessionCache) -> dict[str, Any] | None:
    name, speaker = event["hook_event_name"], Speaker.of(event)
    if setting("FANBOARD_TOKEN"):
        # The whole program is one session, as under a runner.
        wanted = name == "PostToolBatch" and not speaker.agent_id
    elif name == "PreToolUse":
        return {"updatedInput": {**event["tool_input"], SPEAKER_ARGUMENT: speaker.as_argument()}}
    else:
        wanted = name == "SubagentStart" or cache.session_of(speaker) is not None
    context = _ask_service(event, cache) if wanted and not cache.service_is_down else None
    return {"additionalContext": context[:_CONTEXT_CHARS]} if context else None


def _ask_service(event: dict[str, Any], cache: SessionCache) -> str | None:
    trim_startup()
    from fanboard.harness.claude_code.hooks import answer

    def give_up(*_: object) -> None:
        """Without unwinding, which would wait for a name look-up that hangs."""
        try:
            cache.note_service_down()
        finally:
            os._exit(0)

    signal.signal(signal.SIGALRM, give_up)
    signal.setitimer(signal.ITIMER_REAL, float(setting("FANBOARD_HOOK_SECONDS") or _DEFAULT_SECONDS))
    try:
        return answer(event, cache)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def main() -> None:
    try:
        os.environ["FANBOARD_HOME"] = home = sys.argv[1]
        event = json.load(sys.stdin.buffer)
        if output := respond(event, SessionCache(Path(home))):
            print(json.dumps({"hookSpecificOutput": {"hookEventName": event["hook_event_name"], **output}}))
    except Exception as error:
        print(f"Fanboard's hook did nothing: {error!r}", file=sys.stderr)


if __name__ == "__main__":
    main()
