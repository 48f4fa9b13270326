"""What all of a runner's attempts share: the sandbox, the workspaces and the branch."""

from collections.abc import AsyncIterator, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

from fanboard.runner.landing.branch import Branch
from fanboard.runner.options import DEFAULT_TIMEOUT_SECONDS, RunnerOptions
from fanboard.runner.process.sandbox import Sandbox, open_sandbox
from fanboard.runner.process.view import View
from fanboard.runner.workspace.checking import as_stored
from fanboard.runner.workspace.clone import Clone, Clones
from fanboard.runner.workspace.git import GitError
from fanboard.runner.workspace.in_place import InPlace
from fanboard.runner.workspace.repository import Repository
from fanboard.runner.workspace.setup import Setup
from fanboard_domain.arguments import made_storable
from fanboard_domain.errors import Invalid
from fanboard_domain.version import VERSION
from fanboard_domain.work.rules import RunnerAbilities

_SETUPS_KEPT = 4


@dataclass(frozen=True, slots=True)
class Site:
    options: RunnerOptions
    folder: Path
    sandbox: Sandbox
    repository: Repository | None
    branch: Branch | None
    workspaces: Clones | InPlace

    @property
    def clones(self) -> Clones:
        """Only under `--merge-into`."""
        assert isinstance(self.workspaces, Clones)
        return self.workspaces

    def workspace(self) -> AbstractAsyncContextManager[Clone | InPlace]:
        return self.workspaces.one() if isinstance(self.workspaces, Clones) else nullcontext(self.workspaces)

    async def own_folder(self) -> View:
        """The runner's folder, for a program that has no workspace."""
        return await (await InPlace.open(self.folder, self.repository)).view()

    async def abilities(self) -> RunnerAbilities:
        options, repository = self.options, self.repository
        names = (
            [repository.own_name(), await repository.shared_name(options.remote or "origin")]
            if repository
            else []
        )
        has_checks = options.check or options.suite
        return RunnerAbilities(
            version=VERSION,
            has_check=bool(options.check),
            check=as_stored(options.check),
            suite=as_stored(options.suite),
            folder=made_storable(f"./{repository.subfolder}")[-200:] if repository and has_checks else None,
            has_review=bool(options.review),
            merge_into=options.merge_into,
            has_remote=bool(options.remote),
            repositories=[name for name in names if name],
        )


async def repository_name(folder: Path, remote: str | None) -> str | None:
    """That of a job which is loaded here. Every clone of `remote` may work on it, or else this one alone."""
    if (repository := await Repository.around(folder)) is None:
        return None
    return (remote and await repository.shared_name(remote)) or repository.own_name()


@asynccontextmanager
async def open_site(
    options: RunnerOptions, folder: Path, command: Sequence[str], round_check: str | None = None
) -> AsyncIterator[Site]:
    """It refuses what cannot work, before any task is loaded or taken. `command` is the agent's."""
    async with open_sandbox(options) as sandbox:
        seconds = max(options.timeout or 0, DEFAULT_TIMEOUT_SECONDS)
        setup = Setup(options.setup, seconds, sandbox, _SETUPS_KEPT) if options.setup else None
        if options.merge_into is None:
            repository = await Repository.around(folder)
            in_place = await InPlace.open(folder, repository)
            if setup:
                await setup.run_in(await in_place.view())
            yield Site(options, folder, sandbox, repository, None, in_place)
            return
        try:
            repository = await Repository.open(folder)
            if options.remote:
                repository = replace(
                    repository, git=repository.git.with_settings({"remote.lfsdefault": options.remote})
                )
            branch = await Branch.open(repository, options.merge_into, options.remote)
            commands = [*command, options.setup or ""]
            checks = [each for each in (options.check, options.suite, round_check) if each]
            clones = await Clones.open(repository, branch.name, sandbox, setup, checks, commands)
            if setup:
                async with clones.one() as clone:
                    await clone.check_out(await branch.tip())
                    await clone.view()
        except GitError as error:
            raise Invalid(f"--merge-into {options.merge_into} cannot be used in {folder}. {error}") from None
        yield Site(options, folder, sandbox, repository, branch, clones)
