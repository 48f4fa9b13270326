"""Skills: the two playbooks, and those that the working folder keeps as Claude Code does."""

import re
from typing import Any

import yaml

from fanboard.agent.folder import Folder
from fanboard.agent.tools.files import MAX_FILE_BYTES
from fanboard.agent.tools.tool import AgentContext, LocalTool
from fanboard_domain.arguments import Arguments, Name
from fanboard_domain.errors import NotFound
from fanboard_domain.missions.missions import MissionKind
from fanboard_domain.operations import Nothing
from fanboard_domain.sessions.toolsets import playbook

_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)^---[ \t]*$(.*)", re.DOTALL | re.MULTILINE)
_DESCRIBED_CHARS = 300


class SkillView(Arguments):
    name: Name


def _skills(folder: Folder) -> dict[str, str]:
    own = {
        file.parent.name: file.read_bytes().decode("utf-8-sig", errors="replace").replace("\r\n", "\n")
        for file in sorted(folder.real.glob(".claude/skills/*/SKILL.md"))
        if folder.holds(file) and file.is_file() and file.stat().st_size <= MAX_FILE_BYTES
    }
    return {kind.playbook: playbook(kind.playbook).content for kind in MissionKind} | own


def _description(skill: str) -> str:
    """From its front matter, or else its first line."""
    if parts := _FRONT_MATTER.match(skill):
        try:
            fields = yaml.safe_load(parts[1])
        except yaml.YAMLError:
            return "(its front matter is not valid YAML)"
        if isinstance(fields, dict) and isinstance(described := fields.get("description"), str):
            return " ".join(described.split())
        skill = parts[2]
    return skill.strip().partition("\n")[0].lstrip("# ")


async def skills_list(agent: AgentContext, _: Nothing) -> str:
    skills = _skills(agent.resources.folder)
    return "\n".join(f"{name}: {_description(skill)[:_DESCRIBED_CHARS]}" for name, skill in skills.items())


async def skill_view(agent: AgentContext, asked: SkillView) -> str:
    skills = _skills(agent.resources.folder)
    if asked.name not in skills:
        raise NotFound(f"There is no skill {asked.name!r}. There are: {', '.join(skills)}.")
    return skills[asked.name]


TOOLS: list[LocalTool[AgentContext, Any]] = [
    LocalTool("skills_list", Nothing, skills_list, "List the written procedures that you can follow."),
    LocalTool("skill_view", SkillView, skill_view, "Read one of those procedures."),
]
