"""Claude Code, as `claude -p`: its arguments, what it needs to log in, and its events."""

import json
import os
import re
import shutil
import signal
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from fanboard.harness.setup.claude_code import hook
from fanboard.harness.setup.edits import SERVER_ARGUMENTS, SERVER_NAME
from fanboard.runner.agents.events import Answer, Event, Reader, text_in
from fanboard.runner.agents.role import EDITING_TOOLS, READING_TOOLS, Role, ToolEntry
from fanboard.runner.process import credentials
from fanboard.runner.process.credentials import Grant
from fanboard_domain.arguments import made_storable
from fanboard_domain.errors import Invalid
from fanboard_domain.work.tool_rules import covers, touches
from fanboard_domain.work.usage import Usage

PROGRAM = "claude"
# On this one it still prints its result, with its bill.
STOP_SIGNAL = signal.SIGINT
READING = tuple(map(ToolEntry, sorted(READING_TOOLS)))

_OUR_TOOLS = f"mcp__{SERVER_NAME}"
# Those of its own tools that would ask first.
_ASKING = tuple(map(ToolEntry, ("Bash", "Edit", "Read", "WebFetch", "WebSearch")))
_IN_ITS_FOLDER = "Edit(./**)"
# Bedrock's names have a slash too.
_OF_ANOTHER_PROVIDER = re.compile(r"(?!arn:).*/|gpt-|o\d|gemini-", re.IGNORECASE)
_CLOUDS = {
    "CLAUDE_CODE_USE_BEDROCK": credentials.AWS,
    "CLAUDE_CODE_USE_VERTEX": credentials.GOOGLE_CLOUD,
    "CLAUDE_CODE_USE_FOUNDRY": credentials.AZURE,
}
_MANAGED_SETTINGS = Path("/etc/claude-code/managed-settings.json")
_VARIABLE = re.compile(r"\$\{?([A-Za-z_]\w*)")
# Tokens read from a cache are left out, as they are from the figure that Codex prints.
_TOKENS_OF_A_MESSAGE = ("input_tokens", "cache_creation_input_tokens", "output_tokens")
_TOKENS_OF_A_MODEL = ("inputTokens", "cacheCreationInputTokens", "outputTokens")
# It would try eleven times, for minutes. After the first it renews a login that has only expired.
_MOST_REFUSALS = 3


class Events(Reader):
    def __init__(self) -> None:
        super().__init__()
        self._total = Usage()
        self._since_total: dict[str, int] = {}
        self._refusals = 0

    def read(self, event: Event) -> None:
        match event:
            case {"type": "system", "subtype": "api_retry", "error_status": 401}:
                self._refusals += 1
                if self._refusals == _MOST_REFUSALS:
                    self.halt = "The agent's login was refused, with status 401. Log Claude Code in again."
            case {"type": "assistant", "message": dict(message)}:
                self.answer, self._refusals = None, 0
                self._since_total[message["id"]] = sum(
                    message["usage"].get(kind) or 0 for kind in _TOKENS_OF_A_MESSAGE
                )
            case {"type": "result", "session_id": str(session)}:
                is_error = bool(event.get("is_error")) or event.get("subtype", "success") != "success"
                said = text_in(event, "result") or _why(event) * is_error
                status = event.get("api_error_status")
                self.answer, self.conversation = (
                    Answer(said, is_error, status if isinstance(status, int) else None),
                    session,
                )
                self.denied_files = [
                    path for each in event.get("permission_denials", ()) if (path := _file_of(each))
                ]
                # Unlike `usage`, this covers its subagents.
                tokens = sum(
                    model[kind] for model in event["modelUsage"].values() for kind in _TOKENS_OF_A_MODEL
                )
                self._total, self._since_total = Usage(tokens=tokens, cost=event["total_cost_usd"]), {}

    def usage(self) -> Usage | None:
        since = list(self._since_total.values())
        total = Usage.total([self._total, Usage(tokens=max(sum(since), 0) if since else None)])
        return None if total == Usage() else total


def _why(result: Event) -> str:
    errors = result.get("errors")
    return made_storable(
        " ".join(map(str, [result.get("subtype"), *(errors if isinstance(errors, list) else ())]))
    )


def _file_of(denial: Event) -> str | None:
    is_a_write = denial["tool_name"] in EDITING_TOOLS
    return (
        text_in(denial["tool_input"], "file_path") or text_in(denial["tool_input"], "notebook_path")
        if is_a_write
        else None
    )


def is_on(variable: str, variables: Mapping[str, object] = os.environ) -> bool:
    return str(variables.get(variable, "")).lower() in ("1", "true", "yes", "on")


def writes(role: Role) -> bool:
    """Its own rules hold a worker back, and the user's settings may allow more than `--yes` does."""
    return role.playbook is None


def grant(folder: Path) -> Grant:
    """Its login, its cloud's if it uses one, and the variables that the user's settings for it name."""
    chosen = os.environ.get("CLAUDE_CONFIG_DIR")
    own = Path(chosen) if chosen else Path.home() / ".claude"
    with suppress(OSError):  # Its transcripts can last only in a folder that is there.
        (own / "projects").mkdir(parents=bool(shutil.which(PROGRAM)), exist_ok=True)
    files = [
        own / "settings.json",
        folder / ".claude/settings.json",
        folder / ".claude/settings.local.json",
        _MANAGED_SETTINGS,
    ]
    files += [(own if chosen else Path.home()) / ".claude.json", folder / ".mcp.json"]
    given, variables = credentials.CLAUDE, dict[str, object](os.environ)
    for file in files:
        with suppress(OSError, ValueError, TypeError, AttributeError):
            settings = json.loads(file.read_bytes())
            project = settings.get("projects", {}).get(str(folder), {})
            naming = [settings.get(key) for key in ("env", "apiKeyHelper", "mcpServers")]
            given |= Grant(tuple(_VARIABLE.findall(json.dumps([*naming, project.get("mcpServers")]))))
            variables |= settings.get("env", {})
    for variable, cloud in _CLOUDS.items():
        if is_on(variable, variables):
            given |= cloud
    return given


def arguments(role: Role, home: Path) -> list[str]:
    return [
        *("--print", "--output-format=stream-json", "--verbose"),
        *(["--setting-sources=user"] if role.is_judge else _board(role, home)),
        *_tools(role),
        # No one is there to ask, so what is not allowed here or in the user's settings is denied.
        "--permission-mode=dontAsk",
        f"--allowedTools={','.join(dict.fromkeys([_OUR_TOOLS, *_allowed(role)]))}",
        *([f"--model={_model(role.model)}"] if role.model else []),
        *([f"--append-system-prompt={role.playbook}"] if role.playbook else []),
        *([f"--resume={role.conversation}"] if role.conversation else []),
    ]


def _board(role: Role, home: Path) -> list[str]:
    """A hook brings a worker's updates. A coordinator calls only our tools, whose results carry them."""
    has_hook = role.playbook is None
    words = [*SERVER_ARGUMENTS, "--claude-code"] if has_hook else SERVER_ARGUMENTS
    server = {"type": "stdio", "command": sys.executable, "args": words, "alwaysLoad": True}
    hooks = {"PostToolBatch": [{"hooks": [hook(home)]}], "PreToolUse": _against_unlisted(role)}
    return [
        f"--mcp-config={json.dumps({'mcpServers': {SERVER_NAME: server}})}",
        *([f"--settings={json.dumps({'hooks': hooks})}"] if has_hook else []),
    ]


def _tools(role: Role) -> list[str]:
    """`--tools` covers only its own. The user's MCP servers are left out unless the role may use one."""
    # A rule such as `mcp__*` would take ours too.
    denied = [str(rule) for rule in role.denied if not touches(rule.name, _OUR_TOOLS)]
    denies_servers = any(covers(rule.name, "mcp__*") for rule in role.denied)
    own = dict.fromkeys(entry.name for entry in role.tools or () if not entry.name.startswith("mcp__"))
    return [
        *([] if role.tools is None else [f"--tools={','.join(own)}"]),
        *([f"--disallowedTools={','.join(denied)}"] if denied else []),
        *(["--strict-mcp-config"] if denies_servers or not (role.tools is None or _of_others(role)) else []),
    ]


def _of_others(role: Role) -> list[str]:
    """The role's entries for the user's own MCP servers."""
    names = (entry.name for entry in role.tools or ())
    return [name for name in names if name.startswith("mcp__") and not covers(_OUR_TOOLS, name)]


def _against_unlisted(role: Role) -> list[dict[str, object]]:
    """To have one of the user's servers it must load them all, and the user's settings may allow any tool."""
    if not (others := _of_others(role)):
        return []
    listed = "|".join(name.replace("*", ".*") for name in [_OUR_TOOLS, *others])
    refusal = {"type": "command", "command": "echo 'Your definition does not list this tool.' >&2; exit 2"}
    return [{"matcher": f"^(?!({listed})(__|$))mcp__", "hooks": [refusal]}]


def _allowed(role: Role) -> list[str]:
    """A definition comes from the service, so it allows nothing unless the person here has said yes."""
    if not role.may_change:
        return []
    entries = _ASKING if role.tools is None else role.tools
    return [_IN_ITS_FOLDER if str(entry) in EDITING_TOOLS else str(entry) for entry in entries]


def _model(name: str) -> str:
    name = name.removeprefix("anthropic/")
    if _OF_ANOTHER_PROVIDER.match(name):
        raise Invalid(f"{name!r} is not a model of Claude's.")
    return name
