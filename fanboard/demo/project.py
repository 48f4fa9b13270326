"""One worker's copy of the sample project."""

import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

_SAMPLE = Path(__file__).with_name("sample")


@dataclass(frozen=True, slots=True)
class Check:
    command: str
    output: str

    @property
    def log(self) -> str:
        return f"$ {self.command}\n{self.output}"

    @property
    def tally(self) -> str:
        return self.output.splitlines()[-1]

    @property
    def first_failure(self) -> str:
        failures = (line for line in self.output.splitlines() if line.startswith("FAILED"))
        return next(failures).removeprefix("FAILED ")


def copy_sample(folder: Path) -> Path:
    return Path(shutil.copytree(_SAMPLE, folder, ignore=shutil.ignore_patterns("__pycache__")))


class Project:
    def __init__(self, folder: Path) -> None:
        self._folder = copy_sample(folder)

    def edit(self, old: str, new: str) -> None:
        source = self._folder / "prices.py"
        source.write_text(source.read_text().replace(old, new))

    def check(self, name: str) -> Check:
        # -B, because cached bytecode can outlive an edit made within the same second.
        command = [sys.executable, "-B", "-E", "check_prices.py", name]
        done = subprocess.run(command, cwd=self._folder, capture_output=True, text=True)
        return Check(f"python check_prices.py {name}", (done.stdout + done.stderr).strip())
