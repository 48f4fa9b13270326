"""The check before the agent: to prove later that the change mended something, and that the check can run.

Each attempt has a run of its own, since any check may read the task's name.
"""

import posixpath
import re
from dataclasses import replace

from fanboard.runner.halt import Halt
from fanboard.runner.stages import check
from fanboard.runner.stages.stage import Attempt, Outcome
from fanboard.runner.workspace.change import Change
from fanboard.runner.workspace.local_files import ignored_of, words_of
from fanboard_domain.work.attempts import CheckRun

PASSED_ALREADY = "Its check passed already, so no agent was started."

_NOT_FOUND = re.compile(
    r"^\S*\b(?:sh|bash|dash|env): (?:(?:line )?\d+: )?['‘]?(?P<name>[^\s'’]+)['’]?: "
    r"(?:(?:command )?not found|No such file or directory)$"
    r"|^\S*python[\d.]*: No module named (?P<module>pytest|ruff|mypy|pyright|flake8|pylint|black|tox|nox)$",
    re.MULTILINE,
)
_CANNOT_RUN = 127


async def baseline(attempt: Attempt, change: Change) -> Change | Outcome:
    site = attempt.site
    if attempt.lander:
        await attempt.lander.require_green_base(attempt.lease.session.id)
    if site.options.check is None or change.baseline:
        return change
    run = await check.run_for(attempt, change.base or None, change.base or None)
    if missing := await _missing_program(attempt, run):
        raise Halt(
            f"The check needs {missing}, which is not installed here, so no task could pass it. {run.output}"
        )
    if site.branch:
        await attempt.clone.check_out(change.commit)
    if run.passed and site.options.skip_passing and change.summary is None:
        return replace(change, baseline=run, summary=PASSED_ALREADY, is_trusted=True)
    return replace(change, baseline=run)


async def _missing_program(attempt: Attempt, run: CheckRun) -> str | None:
    """One in the repository may be what the task is to write, unless git ignores it."""
    words, repository = words_of([run.command]), attempt.site.repository
    has_fallback = "||" in run.command and run.exit_status != _CANNOT_RUN
    for found in () if has_fallback else _NOT_FOUND.finditer(run.output):
        name = found["name"] or found["module"]
        if "/" not in name:
            # A script's own tool may come with the change, if a set-up installs that.
            if name in words or (run.exit_status == _CANNOT_RUN and not attempt.site.options.setup):
                return name
        elif repository is None:
            if name.startswith("/") and not name.startswith(f"{attempt.site.folder}/"):
                return name
        else:
            path = posixpath.relpath(repository.top / repository.subfolder / name, repository.top)
            is_installed = not attempt.site.options.setup and await ignored_of(repository.git, [path])
            if name in words and (path.startswith("../") or is_installed):
                return name
    return None
