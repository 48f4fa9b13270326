"""Every release, with its source and what it recorded."""

import json
import subprocess
from dataclasses import dataclass
from pathlib import Path

from tests.stack import ROOT


@dataclass(frozen=True)
class Release:
    commit: str

    @property
    def recordings(self) -> Path:
        return Path(__file__).parent / "recordings" / self.commit

    def read(self, name):
        return json.loads((self.recordings / f"{name}.json").read_text())

    def unpack(self, folder: Path) -> None:
        """Raises `LookupError` in a shallow clone, or a copy without history."""
        archive = subprocess.run(["git", "archive", self.commit], cwd=ROOT, capture_output=True)
        if archive.returncode:
            raise LookupError(f"the release {self.commit} is not in this checkout's history")
        subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)


RELEASES = [Release("ae00e94")]
