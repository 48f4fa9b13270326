"""Giving each part of a split job its branch, its description and its pull request."""

import json
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import quote
from uuid import UUID

from fanboard.jobs.landed import Landed, tasks_of
from fanboard.jobs.markdown import code, fenced
from fanboard.jobs.saved import saved_split
from fanboard.jobs.splitting import Part
from fanboard.jobs.task_lines import counted
from fanboard.runner.process.plumbing import run_plumbing
from fanboard.runner.workspace.change import listed
from fanboard_domain.board.evidence import excerpt
from fanboard_domain.errors import Conflict, Invalid
from fanboard_domain.work.watching import FanoutDetails, SubtaskSummary

# GitHub takes 65,536.
_DESCRIPTION_CHARS = 60_000
_GH_SECONDS = 120
_PULLS = "repos/{owner}/{repo}/pulls"


def describe(part: Part, job: FanoutDetails, tasks: Mapping[UUID, SubtaskSummary]) -> str:
    """What a reviewer should doubt comes first, since a long description loses its middle."""
    own = [tasks[task.task_id] for task in tasks_of(part.steps)]
    lines = [f"{counted(len(own), 'task')} of the Fanboard job {job.group_id}.", ""]
    commands = {"Each task's check": job.check, "The suite": job.suite}
    lines += [
        f"- {what} passes on this branch: {code(command)}" for what, command in commands.items() if command
    ]
    lines += [
        f"- It also has {code(step.name)}, which no task made." for step in part.steps if not step.tasks
    ]
    for task in sorted(own, key=lambda task: not task.doubts):
        evidence = (
            "Its check failed before, and passes now." if task.proven else "Its check passed before too."
        )
        lines += ["", f"### {code(task.shown_name)}", "", *fenced(task.goal), ""]
        lines.append(evidence if task.checked else "It had no check.")
        if task.doubts:
            lines += ["", "It was accepted with these doubts:", "", *fenced("\n".join(task.doubts))]
    return excerpt("\n".join(lines), _DESCRIPTION_CHARS)


async def make_branches(landed: Landed, base: str, parts: list[Part]) -> list[Part]:
    """Only a branch that is still where an earlier split put it is replaced, and only if its work differs."""
    git, saved, made = landed.branch.git, saved_split(landed.group_id), []
    for part in parts:
        found = await git("for-each-ref", "--format=%(objectname)", f"refs/heads/{part.branch}")
        if found and found not in saved.tips.get(part.branch, ()):
            raise Conflict(f"The branch {part.branch} has work that this job did not put there. Rename it.")
        history = ["log", "--no-show-signature", "--format=%T%B", f"^{base}"]
        is_same = found and await git(*history, found) == await git(*history, part.tip)
        made.append((replace(part, tip=found) if is_same else part, is_same))
    for part in (part for part, is_same in made if not is_same):
        saved.tips.setdefault(part.branch, []).append(part.tip)
        saved.save(landed.group_id)
        await git("branch", "--force", "--no-track", part.branch, part.tip)
    return [part for part, _ in made]


def superseded(group_id: UUID, parts: list[Part]) -> list[str]:
    """The branches of earlier splits that are no part of this one."""
    return sorted(saved_split(group_id).tips.keys() - {part.branch for part in parts})


@dataclass(frozen=True, slots=True)
class Forge:
    """GitHub, through the user's own `gh` and login."""

    landed: Landed
    remote: str
    say: Callable[[str], None]

    async def require_ready(self, parts: list[Part]) -> None:
        """Before anything is pushed. No task may be in two pull requests that are open."""
        if self.remote not in (await self.landed.branch.git("remote")).split():
            raise Invalid(f"--pull-requests pushes to {self.remote}, and there is no such remote.")
        for branch in superseded(self.landed.group_id, parts):
            if (pull := await self._pull_of(branch)) and pull["state"] == "open":
                raise Conflict(f"{pull['html_url']} is of an earlier split, as {branch}. Close it first.")

    async def publish(self, part: Part, title: str, description: str) -> str:
        """Gives the address of its pull request. One that was merged or closed is left as it is."""
        saved, tasks = saved_split(self.landed.group_id), tasks_of(part.steps)
        if (pull := await self._pull_of(part.branch)) and pull["state"] != "open":
            address = str(pull["html_url"])
            lacking = [str(task.name) for task in tasks if task.task_id not in saved.pulls[address]]
            self.say(
                f"{address} is closed, and left alone." + f" It lacks {listed(lacking)}." * bool(lacking)
            )
            return address
        await self._push(part, saved.tips[part.branch])
        texts = {"title": title, "body": description}
        if pull:
            pull = await self._ask("PATCH", f"{_PULLS}/{pull['number']}", texts)
        else:
            base = (
                await self.landed.branch.git("branch", "--show-current")
                or (await self._ask("GET", "repos/{owner}/{repo}"))["default_branch"]
            )
            pull = await self._ask("POST", _PULLS, texts | {"head": part.branch, "base": base})
        saved.pulls[address := str(pull["html_url"])] = [task.task_id for task in tasks]
        saved.save(self.landed.group_id)
        return address

    async def _pull_of(self, branch: str) -> Any:
        """The one that is open, or else this job's. An earlier job may have had a branch of the same name."""
        pulls = await self._ask("GET", f"{_PULLS}?state=all&head={{owner}}:{quote(branch, safe='')}")
        own = [pull for pull in pulls if pull["html_url"] in saved_split(self.landed.group_id).pulls]
        return next((pull for pull in pulls if pull["state"] == "open"), own[0] if own else None)

    async def _push(self, part: Part, own_tips: list[str]) -> None:
        """Git's own lease is the last commit fetched, which may be a reviewer's."""
        git, ref = self.landed.branch.git, f"refs/heads/{part.branch}"
        found = (await git("ls-remote", self.remote, ref)).partition("\t")[0]
        if found and found not in own_tips:
            raise Conflict(
                f"{part.branch} on {self.remote} has work that this job did not put there, so it was not "
                "pushed. Merge its pull request, or rename or delete the branch there."
            )
        await self.landed.branch.upload_lfs_files(part.tip, self.remote)
        lease = f"--force-with-lease={ref}:{found}"
        await git("push", "--quiet", "--no-follow-tags", lease, self.remote, f"{part.tip}:{ref}")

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
