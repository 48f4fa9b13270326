"""Copying installed dependencies to another folder, so that they lead to that folder and not to the first."""

import os
import re
import shutil
from pathlib import Path

from fanboard.runner.process.view import relocated

# Where Python and Node write down the absolute path of a project, or of its environment.
_HOLDS_PATHS = re.compile(
    r".*(\.pth|\.egg-link|/_+editable[^/]*\.py|/pyvenv\.cfg|/\.?bin/[^/]*|/direct_url\.json)"
)
_SCRIPT_BYTES = 2**20


def copy(source: Path, target: Path, old_top: Path, new_top: Path) -> None:
    if not source.is_dir():
        shutil.copy2(source, target)
        return
    shutil.copytree(source, target, symlinks=True, ignore=_special_files)
    if old_top == new_top:
        return
    for folder, folders, files in os.walk(target):
        for path in (Path(folder, name) for name in (*folders, *files)):
            if path.is_symlink():
                if (moved := relocated(before := os.fspath(path.readlink()), old_top, new_top)) != before:
                    path.unlink()
                    path.symlink_to(moved)
            elif _HOLDS_PATHS.fullmatch(str(path)) and path.is_file() and path.stat().st_size < _SCRIPT_BYTES:
                _rewrite(path, old_top, new_top)


def _special_files(folder: str, names: list[str]) -> list[str]:
    paths = (Path(folder, name) for name in names)
    return [path.name for path in paths if not (path.is_symlink() or path.is_file() or path.is_dir())]


def _rewrite(file: Path, old_top: Path, new_top: Path) -> None:
    text = os.fsdecode(file.read_bytes())
    if "\0" not in text and (moved := relocated(text, old_top, new_top)) != text:
        file.chmod(file.stat().st_mode | 0o200)
        file.write_bytes(os.fsencode(moved))
