"""What a job demands of a runner, and what a runner offers.

The service compares the commands in these. A runner never runs one that it reads here.
"""

import shlex

from pydantic import Field

from fanboard_domain.arguments import Arguments, Name, Prose
from fanboard_domain.models import BaseModel
from fanboard_domain.work.usage import Budget


class RunnerAbilities(Arguments):
    """With a check or a branch, the agent's word is a report, and only the runner makes a subtask done."""

    has_check: bool = Field(default=False, description="It runs a check after each attempt.")
    check: Prose | None = Field(default=None, description="That command, with any secret in it masked.")
    suite: Prose | None = Field(default=None, description="What it runs on each batch, masked likewise.")
    folder: Name | None = Field(default=None, description="Where in the repository those two run.")
    has_review: bool = Field(default=False, description="A second agent reviews each change.")
    merge_into: Name | None = Field(default=None, description="The branch on which it lands work.")
    has_remote: bool = Field(default=False, description="That branch lives on a remote.")
    repositories: list[Name] = Field(
        default_factory=list, max_length=10, description="The names of the repository that it works in."
    )
    version: Name | None = Field(default=None, description="That of `fanboard runner`. A host gives none.")


class Checks(BaseModel):
    check: Prose | None = Field(
        default=None, description="Only this check counts. Without it, the first runner's is kept."
    )
    suite: Prose | None = Field(default=None, description="The branch moves only to commits that pass it.")
    folder: Name | None = Field(default=None, description="They count only if they run in this folder.")
    needs_review: bool = Field(default=False, description="Only runners with a review are given its tasks.")


class NewChecks(Checks, Arguments):
    pass


class JobRules(Checks):
    """They are stored once, on the job, and come with each of its tasks."""

    needs_check: bool = Field(default=False, description="Only runners with a check are given its tasks.")
    merge_into: Name | None = Field(default=None, description="Only runners that land there are given them.")
    budget: Budget | None = Field(default=None, description="It pauses once its agents have spent this.")
    needs_remote: bool = Field(default=False, description="Only runners whose branch is on a remote are.")
    repository: Name | None = Field(default=None, description="Only runners in this repository are.")
    protect: list[Name] = Field(
        default_factory=list,
        max_length=100,
        description="Globs that every runner adds to its own `--protect`.",
    )

    @property
    def rules(self) -> "JobRules":
        """Without the other members of a model that extends this one."""
        return JobRules(**{name: getattr(self, name) for name in JobRules.model_fields})

    def objection_to(self, runner: RunnerAbilities) -> str | None:
        """Why that runner gets none of the job's work. `store.work.leases` has the same rules as a query."""
        if self.needs_check and not runner.has_check:
            return "This job needs a check. Give --check again: no command is taken from the service."
        if self.check and runner.check not in (None, self.check):
            return f"This job's check is {self.check!r}. Give that again, or --new-checks to replace it."
        if self.suite and runner.suite != self.suite:
            return f"This job's suite is {self.suite!r}. Give that again, or --new-checks to replace it."
        if self.folder and runner.folder not in (None, self.folder):
            return f"This job's checks run in {self.folder}. Start there, or give --new-checks."
        if self.needs_review and not runner.has_review:
            return "This job's changes are reviewed. Give --review again, or --new-checks to do without."
        if self.merge_into and runner.merge_into != self.merge_into:
            return f"This job lands on a branch. Give --merge-into {shlex.quote(self.merge_into)} again."
        if self.needs_remote and not runner.has_remote:
            return "This job's branch lives on a remote. Give --remote again."
        if self.repository and self.repository not in runner.repositories:
            return f"This job belongs to another repository: {self.repository}. Run it where it was started."
        return None
