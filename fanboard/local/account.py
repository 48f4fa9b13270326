"""Who runs PostgreSQL, which refuses to run as root."""

import os
import pwd
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from fanboard_domain.errors import Invalid


def hand_over(path: Path) -> None:
    """Make PostgreSQL's user the owner of a file or folder."""
    if account := _unprivileged():
        os.chown(path, account.pw_uid, account.pw_gid)


@contextmanager
def access_to(folder: Path) -> Iterator[tuple[Path, dict[str, Any]]]:
    """The path by which PostgreSQL reaches `folder`, and the `subprocess` options to start it with.

    Root's folders are usually closed to other users, and must stay so. The process therefore inherits an
    open descriptor of this one folder and reaches it through /proc, without passing its parents.
    """
    account = _unprivileged()
    if account is None:
        yield folder, {}
        return
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    options = {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": [], "pass_fds": [descriptor]}
    try:
        yield Path(f"/proc/self/fd/{descriptor}"), {**options, "cwd": "/"}
    finally:
        os.close(descriptor)


def _unprivileged() -> pwd.struct_passwd | None:
    if os.geteuid() != 0:
        return None
    if sys.platform != "linux":
        raise Invalid("Only on Linux can root run the local PostgreSQL. Run this as an ordinary user.")
    return pwd.getpwnam("nobody")
