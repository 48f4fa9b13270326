"""Finding a bubblewrap that can start our sandbox here."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from fanboard.distribution import IS_WHOLE
from fanboard_domain.errors import Invalid, Unavailable

# Without a session of its own, a script's `kill 0` would end bubblewrap too, and so lose its exit status.
_OWN_PROCESSES = ("--unshare-pid", "--as-pid-1", "--new-session", "--die-with-parent")
ISOLATION = (*_OWN_PROCESSES, "--unshare-ipc", "--cap-drop", "ALL")

_INSTALL = "Install bubblewrap 0.11 or later, from your system's packages or from conda-forge."
_ALLOW = (
    "It needs Linux 5.11 or later, and user namespaces. On Ubuntu, allow them with `sudo sysctl "
    "kernel.apparmor_restrict_unprivileged_userns=0`. A container needs `--security-opt seccomp=unconfined "
    "--security-opt apparmor=unconfined --security-opt systempaths=unconfined`, and TMPDIR on a volume."
)


class NoSandbox(Invalid):
    def __init__(self, cause: str, cure: str) -> None:
        self.cause = f"No sandbox can start here: {cause}"
        self.cure = (
            f"{cure} Or give --no-sandbox, if this machine is a sandbox itself or you trust the agents."
        )
        super().__init__(f"{self.cause} {self.cure}".replace("\n", " "))


def working_bubblewrap() -> Path:
    """It has started a sandbox like ours. This blocks, and may download."""
    if sys.platform != "linux":
        raise NoSandbox("it needs Linux.", "Run the runner in a Linux virtual machine.")
    program = _installed() or _fetched()
    with tempfile.TemporaryDirectory() as folder:
        lower, upper, work = (tempfile.mkdtemp(dir=folder) for _ in range(3))
        mounts = ["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"]
        tried = _run(
            program, *ISOLATION, *mounts, "--overlay-src", lower, "--overlay", upper, work, lower, "true"
        )
    if tried.returncode:
        raise NoSandbox(f"{tried.stdout.strip().rstrip('.')}.", _ALLOW)
    return program


def _installed() -> Path | None:
    """One before 0.11 has no overlays."""
    found = shutil.which("bwrap")
    helped = found and _run(Path(found), "--help")
    is_too_old = helped and helped.returncode == 0 and "--overlay-src" not in helped.stdout
    return Path(found).absolute() if found and not is_too_old else None


def _fetched() -> Path:
    if not IS_WHOLE:
        raise NoSandbox("there is no bubblewrap with overlays on PATH.", _INSTALL)
    from fanboard.local.programs import programs_of

    try:
        return programs_of("bubblewrap", 0, otherwise="") / "bwrap"
    except Unavailable as error:
        raise NoSandbox(error.detail.strip(), _INSTALL) from None


def _run(program: Path, *arguments: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        [program, *arguments],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env={"PATH": os.defpath},
        errors="replace",
    )
