"""Codex, as `codex exec`: its arguments, what it needs to log in, and its events."""

import json
import os
import re
import shutil
import signal
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from fanboard.harness.setup.codex import SERVER, other_servers
from fanboard.harness.setup.edits import SERVER_NAME, Table
from fanboard.runner.agents.events import Answer, Event, Reader, events_in, text_in
from fanboard.runner.agents.role import EDITING_TOOLS, READING_TOOLS, Role, ToolEntry, is_claudes
from fanboard.runner.process import credentials
from fanboard.runner.process.credentials import Grant
from fanboard_domain.errors import Invalid
from fanboard_domain.work.tool_rules import covers
from fanboard_domain.work.usage import Usage

PROGRAM = "codex"
STOP_SIGNAL = signal.SIGTERM
READING: tuple[ToolEntry, ...] = (ToolEntry("Bash"),)

_ALL = {"Bash", "Agent", "WebSearch", "WebFetch", "mcp__*", *READING_TOOLS, *EDITING_TOOLS}
# No definition has a name for the tools that these bring.
_EXTRAS = ("apps", "plugins", "browser_use", "computer_use", "image_generation")
# A busy machine, a verdict of the small gate or a restart of the service can outlast Codex's own limits.
_PATIENCE = {"startup_timeout_sec": 60, "tool_timeout_sec": 300}
# The settings whose values are the names of variables.
_NAMING = ("env_key", "env_http_headers", "env_vars", "bearer_token_env_var")
_NO_OWN_SANDBOX = re.compile(r"bwrap: .*")
_END_OF_TRANSCRIPT_BYTES = 2**20


class Events(Reader):
    def __init__(self) -> None:
        super().__init__()
        self._last_message = ""
        self._total: Usage | None = None
        self._transcript: Path | None = None

    def read(self, event: Event) -> None:
        match event:
            case {"type": "thread.started", "thread_id": str(thread)}:
                self.conversation = thread
            case {"type": "turn.started"}:
                self.answer = None
            case {"type": "item.completed", "item": {"type": "agent_message"}}:
                self._last_message = text_in(event["item"], "text")
            case {"type": "item.completed", "item": {"aggregated_output": str(output), "exit_code": 1}}:
                if _NO_OWN_SANDBOX.fullmatch(said := output.strip()):
                    self.halt = f"Codex's own sandbox cannot start here, so it can run no command: {said}"
            case {"type": "turn.completed", "usage": dict(used)}:
                self.answer, self._total = Answer(self._last_message), _cost_of(used)
            case {"type": "turn.failed"}:
                self.answer = Answer(text_in(event.get("error"), "message"), is_error=True)

    def usage(self) -> Usage | None:
        """It prints its usage only when a turn ends well. Until then its transcript has it."""
        if self._total or not re.fullmatch(r"[\w-]+", self.conversation or ""):
            return self._total
        with suppress(OSError, ValueError, LookupError, TypeError):
            days = sorted((_home() / "sessions").glob("*/*/*"))[-2:] if self._transcript is None else []
            found = (file for day in days for file in day.glob(f"rollout-*-{self.conversation}.jsonl"))
            self._transcript = self._transcript or next(found, None)
            if self._transcript and self._transcript.is_file():
                with self._transcript.open("rb") as file:
                    file.seek(max(self._transcript.stat().st_size - _END_OF_TRANSCRIPT_BYTES, 0))
                    lines = file.read().decode(errors="replace").split("\n")
                for event in (
                    event for line in reversed(lines) if "token_count" in line for event in events_in(line)
                ):
                    if info := event["payload"].get("info"):
                        return _cost_of(info["total_token_usage"])
        return None


def _cost_of(used: Event) -> Usage:
    return Usage(tokens=used["input_tokens"] - used["cached_input_tokens"] + used["output_tokens"])


def _home() -> Path:
    return Path(os.environ.get("CODEX_HOME") or "~/.codex").expanduser()


def grant(folder: Path) -> Grant:
    """Its login, its cloud's if it uses one, and the variables that the user's settings for it name."""
    with suppress(OSError):  # Its transcripts can last only in a folder that is there.
        (_home() / "sessions").mkdir(parents=bool(shutil.which(PROGRAM)), exist_ok=True)
    given = credentials.CODEX
    for file in _home() / "config.toml", folder / ".codex/config.toml":
        with suppress(OSError, ValueError):
            settings = tomllib.loads(file.read_bytes().decode("utf-8-sig"))
            given |= Grant(tuple(_variables_in(settings, is_naming=False)))
            if "bedrock" in str(settings.get("model_provider")):
                given |= credentials.AWS
    return given


def _variables_in(value: object, *, is_naming: bool) -> Iterator[str]:
    if isinstance(value, dict):
        for name, member in value.items():
            yield from _variables_in(member, is_naming=is_naming or name in _NAMING)
    elif isinstance(value, list):
        for member in value:
            yield from _variables_in(member, is_naming=is_naming)
    elif is_naming and isinstance(value, str) and value.isidentifier():
        yield value


def writes(role: Role) -> bool:
    return (
        role.may_change and bool(_tools(role) & {"Bash", *EDITING_TOOLS}) and not role.denies("Edit", "Write")
    )


def _tools(role: Role) -> set[str]:
    listed = _ALL if role.tools is None else {entry.name for entry in role.tools}
    return {name for name in listed if name.startswith("mcp__") or not role.denies(name)}


def arguments(role: Role, home: Path) -> list[str]:
    if role.model and is_claudes(role.model):
        raise Invalid(f"{role.model!r} is a model of Claude's.")
    role.require_whole_tools()
    # Its own sandbox cannot always start inside ours, which does the same work.
    own_sandbox = "workspace-write" if writes(role) else "read-only"
    settings: dict[str, object] = {"approval_policy": "never"}
    # A login shell may set PATH afresh, and so lose the project's environment, which the check has.
    settings["allow_login_shell"] = False
    if role.tools is not None or role.denied:
        settings |= _only(_tools(role), role)
    if role.is_judge:
        settings["project_doc_max_bytes"] = 0
        settings[f"mcp_servers.{SERVER_NAME}"] = SERVER | {"enabled": False, "required": False}
    if role.playbook:
        settings["developer_instructions"] = role.playbook
    return [
        *("exec", "--json", "--skip-git-repo-check"),
        f"--sandbox={'danger-full-access' if role.is_sandboxed else own_sandbox}",
        *(f"--config={name}={_toml(value)}" for name, value in settings.items()),
        *([] if role.is_judge else [f"--config={server_setting()}"]),
        *([f"--model={role.model}"] if role.model else []),
        *(["resume", role.conversation] if role.conversation else []),
        "-",
    ]


def server_setting() -> str:
    """A value for `-c`. The server gets the variables that are named, so no token is on the command line."""
    variables = ["FANBOARD_URL", "FANBOARD_TOKEN", "FANBOARD_HOME"]
    return f"mcp_servers.{SERVER_NAME}={_toml(SERVER | _PATIENCE | {'env_vars': variables})}"


def _only(names: set[str], role: Role) -> dict[str, object]:
    """The settings that switch off every other tool. Its `apply_patch` is held by the sandbox alone."""
    if "Bash" not in names and (reading := sorted(names & READING_TOOLS)):
        raise Invalid(f"it reads files only through its shell, so it cannot have {reading[0]} without Bash.")
    settings: dict[str, object] = {f"features.{feature}": False for feature in _EXTRAS}
    settings["mcp_servers"] = {
        name: _server_limits(f"mcp__{name}", server, names, role) for name, server in other_servers().items()
    }
    if "Bash" not in names:
        settings |= {"features.shell_tool": False, "features.view_image": False}
    if "Agent" not in names:
        settings |= {"features.multi_agent": False, "agents.enabled": False}
    if not names & {"WebSearch", "WebFetch"} or role.denies("WebSearch", "WebFetch"):
        settings["web_search"] = "disabled"
    return settings


def _server_limits(server: str, users: Table, names: set[str], role: Role) -> Table:
    """`users` are the user's own settings for it, whose lists these replace and must not widen."""
    rules = [rule.name for rule in role.denied if covers("__".join(rule.name.split("__")[:2]), server)]
    denied = [rule.removeprefix(f"{server}__") for rule in rules]
    # Codex takes no patterns.
    if any(name == server or "*" in name for name in denied):
        return {"enabled": False}
    limits = {"disabled_tools": [*users.get("disabled_tools", ()), *denied]}
    if any(covers(name, f"{server}__*") for name in names):
        return limits
    listed = sorted(name.removeprefix(f"{server}__") for name in names if covers(server, name))
    kept = [name for name in listed if name in users.get("enabled_tools", listed)]
    return limits | {"enabled_tools": kept} if kept else {"enabled": False}


def _toml(value: object) -> str:
    """On one line. JSON spells all else as TOML does, but for DEL."""
    if isinstance(value, dict):
        return "{" + ",".join(f"{_toml(name)}={_toml(member)}" for name, member in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")
