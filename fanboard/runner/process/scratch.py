"""A runner's folder for workspaces and other files that last no longer than it does."""

import asyncio
import fcntl
import os
import shutil
import stat
import tempfile
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from functools import partial
from pathlib import Path

from fanboard.concurrency import uninterrupted
from fanboard_domain.errors import Invalid


def runners_folder() -> Path:
    """All of a user's runners keep theirs in this one, so that a sandbox can hide every other attempt."""
    return Path(tempfile.gettempdir()).resolve() / f"fanboard-{os.getuid()}"


@asynccontextmanager
async def runner_folder() -> AsyncIterator[Path]:
    """It is locked while its runner lives. What a killed runner left is removed by the next."""
    (parent := runners_folder()).mkdir(mode=0o700, exist_ok=True)
    found = parent.lstat()
    if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.getuid() or found.st_mode & 0o077:
        raise Invalid(f"{parent} is not a folder of yours alone. Remove it, or set TMPDIR to another place.")
    with _locked(parent, fcntl.LOCK_EX):  # Or another runner could take ours for abandoned.
        abandoned = [folder for folder in parent.iterdir() if _is_abandoned(folder)]
        own = Path(tempfile.mkdtemp(prefix="", dir=parent))
        lock = os.open(own, os.O_RDONLY)
        fcntl.flock(lock, fcntl.LOCK_EX)
    try:
        await removed(*abandoned)
        yield own
    finally:
        await removed(own)
        os.close(lock)


@asynccontextmanager
async def scratch_in(parent: Path) -> AsyncIterator[Path]:
    folder = Path(tempfile.mkdtemp(prefix="", dir=parent))
    try:
        yield folder
    finally:
        await removed(folder)


async def removed(*paths: Path) -> None:
    """They may be large, so a thread does it."""

    def remove_all() -> None:
        for path in paths:
            with suppress(OSError):
                remove(path)

    if paths:
        await uninterrupted(asyncio.to_thread(remove_all))


def remove(path: Path) -> None:
    """Whatever it is, if it is there. No link is followed, and no folder is too locked."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    try:
        shutil.rmtree(path)
    except PermissionError:
        path.chmod(0o700)
        for inner in list(path.iterdir()):
            remove(inner)
        path.rmdir()


def write_private(path: Path, text: str) -> Path:
    with open(path, "wb", opener=partial(os.open, mode=0o600)) as file:
        file.write(text.encode(errors="surrogateescape"))
    return path


def _is_abandoned(folder: Path) -> bool:
    with suppress(OSError), _locked(folder, fcntl.LOCK_EX | fcntl.LOCK_NB):
        return True
    return False


@contextmanager
def _locked(folder: Path, how: int) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, how)
        yield
    finally:
        os.close(descriptor)
