"""What a job demands of a runner, and what a runner offers. Neither holds a command."""

from pydantic import Field

from fanboard_domain.arguments import Arguments, Name
from fanboard_domain.models import BaseModel


class JobRules(BaseModel):
    """They are stored once, on the job, and come with each of its tasks."""

    needs_check: bool = Field(default=False, description="Only runners with a check are given its tasks.")
    merge_into: Name | None = Field(default=None, description="Only runners that land there are given them.")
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


class RunnerAbilities(Arguments):
    """With a check or a branch, the agent's word is a report, and only the runner makes a subtask done."""

    has_check: bool = Field(default=False, description="It runs a check after each attempt.")
    merge_into: Name | None = Field(default=None, description="The branch on which it lands work.")
    has_remote: bool = Field(default=False, description="That branch lives on a remote.")
    repositories: list[Name] = Field(
        default_factory=list, max_length=10, description="The names of the repository that it works in."
    )
    version: Name | None = Field(default=None, description="That of `fanboard runner`. A host gives none.")
