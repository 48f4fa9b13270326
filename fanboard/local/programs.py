"""Programs from conda-forge, fetched once and kept in a cache folder."""

import os
import platform
import subprocess
import sys
from pathlib import Path

import platformdirs

from fanboard_domain.errors import Unavailable

COMPLETE = ".complete"
"""Written last, so a folder without it is an interrupted installation."""

_OWN_SERVERS = "`fanboard up` needs no download if FANBOARD_DATABASE_URL and FANBOARD_REDIS_URL are set."


def programs_of(package: str, major: int, *, otherwise: str = _OWN_SERVERS) -> Path:
    """The `bin` folder of one major version of a package. Only the first call needs the network.

    `otherwise` tells a user whose download fails how to do without it.
    """
    prefix = _cache() / "programs" / f"{package}-{major}-{platform.machine()}"
    if not (prefix / COMPLETE).exists():
        # In a process of its own, the solver's memory is given back and the umask can let others in.
        command = [sys.executable, "-P", "-m", "fanboard.local.download", package, str(major), str(prefix)]
        subprocess.run(command, umask=0o022, start_new_session=True)
        # The exit code cannot tell: now and then rattler's threads crash as Python exits, with the work done.
        if not (prefix / COMPLETE).exists():
            raise Unavailable(
                f"Could not install {package} {major} from conda-forge in {prefix}. Check the network. "
                f"{otherwise}"
            )
    return prefix / "bin"


def _cache() -> Path:
    # Root runs PostgreSQL as another user, who cannot enter root's home.
    find = platformdirs.site_cache_path if os.geteuid() == 0 else platformdirs.user_cache_path
    return find("fanboard")
