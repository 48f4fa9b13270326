"""A running `fanboard up` with the stand-in model, and what its processes have used."""

import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from bench import cpu
from bench.stack import ROOT, Stub, answers, eventually
from fanboard.connection import Connection
from fanboard.local.stack import running_stack
from fanboard.local.state import State

MODEL_SECONDS = 0.3


@dataclass(frozen=True)
class Rig:
    connection: Connection
    model: Stub
    state: State

    @property
    def database_url(self) -> str:
        assert self.state.database_url is not None
        return self.state.database_url

    def processes(self) -> Iterator[tuple[str, psutil.Process]]:
        return _processes_of(self.state)

    def service_cpu_ms(self) -> Counter[str]:
        """So far, by part."""
        return cpu.so_far((child.name, child.pid) for child in self.state.children)

    def cpu_ms(self) -> Counter[str]:
        """The load generator and the model share the machine, so they are counted too."""
        beside = cpu.so_far([("model", self.model.process.pid)]) + Counter(
            load=round(1000 * time.process_time())
        )
        return self.service_cpu_ms() + beside

    def cpu_ms_each(self, before: Counter[str], count: int) -> dict[str, float]:
        return cpu.each(self.cpu_ms() - before, count)

    def megabytes(self) -> Counter[str]:
        return megabytes_of(self.state)


def megabytes_of(state: State) -> Counter[str]:
    """Proportional set sizes, which count a shared page once."""
    held: Counter[str] = Counter()
    for name, process in _processes_of(state):
        with suppress(psutil.NoSuchProcess):
            held[name] += round(process.memory_full_info().pss / 1e6)
    return held


def _processes_of(state: State) -> Iterator[tuple[str, psutil.Process]]:
    yield "supervisor", psutil.Process(state.supervisor.pid)
    for child in state.children:
        parent = psutil.Process(child.pid)
        for process in (parent, *parent.children(recursive=True)):
            yield child.name, process


@contextmanager
def rig(source: Path = ROOT, /, **settings: object) -> Iterator[Rig]:
    """Runs the code in `source`. `settings` are FANBOARD_ variables, in lower case and with no prefix."""
    with tempfile.TemporaryDirectory(prefix="fanboard-bench-") as folder:
        model, home = Stub(Path(folder)), Path(folder) / "home"
        settings = {"summary_model": "openai/stub", "summary_api_base": f"{model.url}/v1"} | settings
        settings |= {"database_url": "", "redis_url": ""}
        model.process.spawn()
        try:
            env = {f"FANBOARD_{name.upper()}": str(value) for name, value in settings.items()}
            with running_stack(home, env=env | {"PYTHONPATH": str(source)}) as connection:
                eventually(lambda: answers(f"{model.url}/stats"))
                state = State.read(home)
                assert state is not None
                yield Rig(connection, model, state)
        finally:
            model.process.kill()
