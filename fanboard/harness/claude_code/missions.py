"""A conversation that coordinates a mission: its slash commands, and the playbook that it is told."""

from typing import Any

from fanboard.client.endpoint import Endpoint
from fanboard.client.steps import Steps
from fanboard.environment import setting
from fanboard.harness.claude_code.joining import join
from fanboard.harness.claude_code.session_cache import SessionCache, Speaker
from fanboard_domain import routes

# With a playbook, a goal and a rubric of this length fit in what Claude Code takes from one hook.
_TEXT_CHARS = 2500

_STRICT = """\
You are the strict coordinator of a Fanboard mission. The tools that this playbook names are the \
`fanboard` server's. Claude Code still lists tools that read, edit and run, but each call of yours to one is \
denied."""
_RUNNERS = """\
Runners do the work that you spawn. Before you wait, tell the user that unless one is running, they must \
start one in another terminal, in this folder:

    fanboard runner --group {root} -j 4 --agent claude --yes"""


def run_command(endpoint: Endpoint, cache: SessionCache, speaker: Speaker, text: str) -> Steps[str]:
    """Gives what the model is to know of the mission now."""
    if setting("FANBOARD_TOKEN"):
        root = yield from endpoint.own_session_id()
    else:
        root = yield from join(endpoint, cache, speaker)
    mission = yield from endpoint.ask(routes.RUN_COMMAND, root, text=text)
    cache.note_strict(speaker)
    said = [f"Mission {root} is {mission['status']}. Rounds judged: {len(mission['rounds'])}."]
    if mission["status"] == "active":
        said.append(_RUNNERS.format(root=root))
    return "\n\n".join(filter(None, [*said, (yield from _briefing(endpoint, cache, speaker, mission))]))


def is_strict(endpoint: Endpoint, cache: SessionCache, speaker: Speaker, session_id: str) -> Steps[bool]:
    """A session never stops being strict, so a yes is remembered, and holds while the service is away."""
    if speaker.may_coordinate and not cache.is_strict(speaker):
        session = yield from endpoint.ask(routes.GET_SESSION, session_id)
        if session["config"]["strict_coordinator"]:
            cache.note_strict(speaker)
    return cache.is_strict(speaker)


def briefing(endpoint: Endpoint, cache: SessionCache, speaker: Speaker, session_id: str) -> Steps[str | None]:
    """The playbook, goal and rubric of an open mission, unless the speaker has been told them."""
    if not (yield from is_strict(endpoint, cache, speaker, session_id)):
        return None
    mission = yield from endpoint.ask(routes.GET_MISSION, session_id)
    return (yield from _briefing(endpoint, cache, speaker, mission))


def _briefing(
    endpoint: Endpoint, cache: SessionCache, speaker: Speaker, mission: dict[str, Any]
) -> Steps[str | None]:
    if mission["ended_at"] or cache.briefed_mission(speaker) == mission["id"]:
        return None
    toolset = yield from endpoint.ask(routes.LIST_TOOLS, mission["session_id"])
    cache.note_briefed(speaker, mission["id"])
    texts = [f"# The {name}\n\n{_shortened(mission[name])}" for name in ("goal", "rubric")]
    return "\n\n".join([_STRICT, *(skill["content"].strip() for skill in toolset["skills"]), *texts])


def _shortened(text: str) -> str:
    left_out = len(text) - _TEXT_CHARS
    return (
        text
        if left_out <= 0
        else f"{text[:_TEXT_CHARS]}\n[{left_out} more characters. Ask the user for them.]"
    )
