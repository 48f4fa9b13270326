"""Running a program so that it changes only its workspace, and has only the credentials that it was given."""

import asyncio
import os
import shlex
import time
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path

from fanboard.runner.halt import Halt
from fanboard.runner.options import RunnerOptions
from fanboard.runner.process.bubblewrap import ISOLATION, working_bubblewrap
from fanboard.runner.process.credentials import NOTHING, Grant
from fanboard.runner.process.environment import OF_A_CHECKOUT, inherited
from fanboard.runner.process.mounts import Machine, mount_arguments
from fanboard.runner.process.program import Listener, Program, ProgramRun, run_program
from fanboard.runner.process.scratch import runner_folder, scratch_in, write_private
from fanboard.runner.process.view import View, relocated
from fanboard_domain.errors import Invalid
from fanboard_secrets.environment import secret_values
from fanboard_secrets.tokens import Secrets

# When this shell ends, the kernel ends all else in the sandbox, and only then does bubblewrap return. It also
# tells a program that cannot start from a sandbox that cannot. Of one that is killed, it says nothing.
_FIRST_PROCESS = 'exec 9>&2 2>/dev/null; (exec 2>&9 9>&-; exec "$@"); exit'
# A sandbox dies with the runner only once it is set up. An answer shows that the runner has lived that long.
_ASK_THE_RUNNER = "echo >&0 && read -r _ || exit"
_SPEAKS_FOR_ITSELF = "bwrap: "
_REFUSALS = {
    "Read-only file system": "The sandbox denied a write, which --allow-write PATH would allow",
    "Device or resource busy": "In the sandbox a folder of dependencies can be emptied, but not removed",
}


@dataclass(frozen=True, slots=True)
class Sandbox:
    """Without `bubblewrap`, the environment's rules and the end of every descendant still hold."""

    bubblewrap: Path | None
    # The runner's own, which no program can see.
    folder: Path
    allowed: Sequence[Path]
    passed: Grant
    secrets: Secrets
    _machine: Callable[[int], Machine] = field(default_factory=lambda: lru_cache(1)(lambda _: Machine()))

    @asynccontextmanager
    async def scratch(self) -> AsyncIterator[Path]:
        """A folder for one program's own files. It has the same path inside the sandbox."""
        async with scratch_in(self.folder) as parent:
            (parent / "own" / "tmp").mkdir(parents=True)
            includes = "".join(f'\tpath = "{path}"\n' for path in _git_settings())
            write_private(parent / "own" / "gitconfig", f"[include]\n{includes}")
            yield parent / "own"

    def top(self, view: View) -> Path:
        """Where its programs find the workspace."""
        return view.checkout if self.bubblewrap else view.folder

    async def run(
        self, program: Program, view: View, grant: Grant, scratch: Path, listener: Listener | None = None
    ) -> ProgramRun:
        """Nothing that it started is alive on return, and the output that it gives is masked."""
        program, environment = await asyncio.to_thread(self._prepared, program, view, grant, scratch)
        folder, listener = view.folder / view.subfolder, listener or Listener()
        ran = await run_program(program, folder, environment, listener, is_sandboxed=bool(self.bubblewrap))
        return await asyncio.to_thread(self._masked, ran) if ran.output or ran.errors else ran

    def confining(self, view: View, scratch: Path) -> list[str]:
        """The words that put a command in the sandbox, for one that the runner's own git starts."""
        kept = inherited(os.environ, self.passed)
        withheld = [name for name in os.environ if name not in kept and name not in OF_A_CHECKOUT]
        return ["env", *(f"--unset={name}" for name in withheld), *self._prefix(view, NOTHING, scratch)]

    def _prefix(self, view: View, grant: Grant, scratch: Path, before: str = "") -> list[str]:
        if self.bubblewrap is None:
            return []
        # Programs that start in the same second share one look.
        mounts = mount_arguments(self._machine(int(time.monotonic())), view, grant, self.allowed, scratch)
        start = ["--chdir", str(view.checkout / view.subfolder), "/bin/sh", "-c", before + _FIRST_PROCESS]
        return [str(self.bubblewrap), *ISOLATION, *mounts, *start, "sh"]

    def denied_write(self, output: str) -> str | None:
        """Advice, if the output shows that the sandbox refused a write."""
        for refusal, advice in _REFUSALS.items() if self.bubblewrap else ():
            if (at := output.rfind(refusal)) >= 0:
                line = output[:at].rpartition("\n")[2][-200:] + output[at:].partition("\n")[0][:200]
                return f"{advice}: {line.strip()}"
        return None

    def _prepared(
        self, program: Program, view: View, grant: Grant, scratch: Path
    ) -> tuple[Program, Mapping[str, str]]:
        top = self.top(view)
        given = inherited(os.environ, grant | self.passed) | dict(program.variables)
        environment = {name: relocated(value, view.checkout, top) for name, value in given.items()} | {
            "PWD": str(top / view.subfolder),
            "TMPDIR": str(scratch / "tmp"),
            # A home with no connection.json, so that a client has no key to fall back on.
            "FANBOARD_HOME": str(scratch),
            # It reads the user's own settings, and takes what `git config --global` writes.
            "GIT_CONFIG_GLOBAL": str(scratch / "gitconfig"),
        }
        arguments = [relocated(word, view.checkout, top) for word in program.arguments]
        source = shlex.quote(str(program.standard_input or os.devnull))
        prefix = self._prefix(view, grant, scratch, f"{_ASK_THE_RUNNER}; exec <{source}; ")
        return replace(program, arguments=[*prefix, *arguments]), environment

    def _masked(self, ran: ProgramRun) -> ProgramRun:
        said = ran.errors + ran.output
        if (
            self.bubblewrap
            and ran.status == 1
            and said.startswith(_SPEAKS_FOR_ITSELF)
            and said.count("\n") == 1
        ):
            raise Halt(f"The sandbox could not start: {said.strip()}. `fanboard doctor` tests it.")
        mask = self.secrets.mask_output
        return replace(ran, output=mask(ran.output), errors=mask(ran.errors))


@asynccontextmanager
async def open_sandbox(options: RunnerOptions) -> AsyncIterator[Sandbox]:
    """It refuses, with the cure, where none can start."""
    allowed = [_existing(path) for path in options.allow_write]
    bubblewrap = None if options.no_sandbox else await asyncio.to_thread(working_bubblewrap)
    async with runner_folder() as folder:
        yield Sandbox(
            bubblewrap, folder, allowed, Grant(options.pass_env), Secrets(secret_values(os.environ))
        )


def _existing(name: str) -> Path:
    if not (path := Path(name).expanduser().resolve()).exists():
        raise Invalid(f"--allow-write: there is no {path}. Make it first.")
    return path


def _git_settings() -> list[str]:
    """The user's own files, in git's order, and quoted for it. It passes over one that is not there."""
    folder = os.environ.get("XDG_CONFIG_HOME") or "~/.config"
    chosen = os.environ.get("GIT_CONFIG_GLOBAL")
    files = [f"{folder}/git/config", "~/.gitconfig"] if chosen is None else [chosen or os.devnull]
    return [file.replace("\\", "\\\\").replace('"', '\\"') for file in files]
