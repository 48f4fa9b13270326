"""Giving each part of a split job its branch, its description and its pull request."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote
from uuid import UUID

from fanboard.jobs.landed import Landed
from fanboard.jobs.markdown import code, fenced
from fanboard.jobs.splitting import Part
from fanboard.jobs.task_lines import counted
from fanboard.runner.process.program import run_plumbing
from fanboard_domain.board.evidence import excerpt
from fanboard_domain.errors import Conflict, Invalid
from fanboard_domain.work.watching import FanoutDetails, SubtaskSummary

# GitHub takes 65,536.
_DESCRIPTION_CHARS = 60_000
_GH_SECONDS = 120
_PULLS = "repos/{owner}/{repo}/pulls"


def describe(part: Part, job: FanoutDetails, tasks: Mapping[UUID, SubtaskSummary]) -> str:
    """What a reviewer should doubt comes first, since a long description loses its middle."""
    own = [tasks[task.task_id] for step in part.steps for task in step.tasks]
    lines = [f"{counted(len(own), 'task')} of the Fanboard job {job.group_id}, one commit each.", ""]
    commands = {"Each task's check": job.check, "The suite": job.suite}
    lines += [
        f"- {what} passes on this branch: {code(command)}" for what, command in commands.items() if command
    ]
    lines += [f"- It needs {step.name}, which no task made." for step in part.steps if not step.tasks]
    for task in sorted(own, key=lambda task: not task.doubts):
        evidence = (
            "Its check failed before, and passes now." if task.proven else "Its check passed before too."
        )
        lines += ["", f"### {code(task.shown_name)}", "", *fenced(task.goal), ""]
        lines.append(evidence if task.checked else "It had no check.")
        if task.doubts:
            lines += ["", "It was accepted with these doubts:", "", *fenced("\n".join(task.doubts))]
    return excerpt("\n".join(lines), _DESCRIPTION_CHARS)


async def make_branches(landed: Landed, parts: list[Part], group_id: UUID) -> None:
    """One that is there already is replaced only if its last commit is the job's."""
    git = landed.branch.git
    for part in parts:
        found = await git("for-each-ref", "--format=%(contents)", f"refs/heads/{part.branch}")
        if found and str(group_id) not in found:
            raise Conflict(f"The branch {part.branch} has work that is not this job's. Rename or delete it.")
    for part in parts:
        await git("branch", "--force", "--no-track", part.branch, part.tip)


@dataclass(frozen=True, slots=True)
class Forge:
    """GitHub, through the user's own `gh` and login."""

    landed: Landed
    remote: str

    async def publish(self, part: Part, title: str, description: str) -> str:
        """Gives the address of its pull request. One that was merged or closed is left as it is."""
        pulls = await self._ask("GET", f"{_PULLS}?state=all&head={{owner}}:{quote(part.branch, safe='')}")
        if pulls and pulls[0]["state"] != "open":
            return str(pulls[0]["html_url"])
        git = self.landed.branch.git
        await self.landed.branch.upload_lfs_files(part.tip, self.remote)
        await git(
            "push",
            "--quiet",
            "--no-follow-tags",
            "--force-with-lease",
            self.remote,
            f"refs/heads/{part.branch}",
        )
        texts = {"title": title, "body": description}
        if pulls:
            return str((await self._ask("PATCH", f"{_PULLS}/{pulls[0]['number']}", texts))["html_url"])
        base = (
            await git("branch", "--show-current")
            or (await self._ask("GET", "repos/{owner}/{repo}"))["default_branch"]
        )
        return str((await self._ask("POST", _PULLS, texts | {"head": part.branch, "base": base}))["html_url"])

    async def _ask(self, method: str, path: str, body: object = None) -> Any:
        words = ["gh", "api", "--method", method, path, *(["--input", "-"] if body else [])]
        try:
            done = await run_plumbing(
                words, self.landed.branch.repository.top, os.environ, json.dumps(body).encode(), _GH_SECONDS
            )
        except FileNotFoundError:
            raise Invalid("--pull-requests needs GitHub's `gh` on your PATH, logged in.") from None
        if done.returncode:
            raise Conflict(f"gh failed: {(done.stderr + done.stdout).decode(errors='replace')[:2000]}")
        return json.loads(done.stdout)
