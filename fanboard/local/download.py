"""Install one conda-forge package with what it needs. `programs.py` runs this as a process."""

import asyncio
import shutil
import sys
from pathlib import Path

import rattler
from filelock import FileLock

from fanboard.local.programs import COMPLETE


def main(package: str, major: str, prefix: Path) -> None:
    prefix.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(prefix.parent / "install.lock"):
        if (prefix / COMPLETE).exists():
            return
        print(f"Fetching {package} {major} from conda-forge. This happens once.", file=sys.stderr)
        shutil.rmtree(prefix, ignore_errors=True)
        asyncio.run(_install(f"{package} {major}.*", prefix))
        (prefix / COMPLETE).touch()


async def _install(spec: str, prefix: Path) -> None:
    downloads = prefix.parent / "downloads"
    records = await rattler.solve(
        ["conda-forge"],
        [spec],
        gateway=rattler.Gateway(cache_dir=downloads / "index", show_progress=True),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, prefix, cache_dir=downloads / "packages", show_progress=True)


if __name__ == "__main__":
    try:
        main(sys.argv[1], sys.argv[2], Path(sys.argv[3]))
    except Exception as error:  # rattler's errors share no base class.
        sys.exit(f"{type(error).__name__}: {error}")
