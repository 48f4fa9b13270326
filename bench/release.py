"""A release's source, from git's history, to run beside today's."""

import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bench.stack import ROOT

FIRST_RELEASE = "ae00e94"
LAST_RELEASE = "3c67255"


@contextmanager
def unpacked(commit: str = FIRST_RELEASE) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="fanboard-release-") as folder:
        archive = subprocess.run(["git", "archive", commit], cwd=ROOT, stdout=subprocess.PIPE, check=True)
        subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
        yield Path(folder)
