"""Copying installed dependencies to another folder, so that they lead to that folder and not to the first."""

import json
import os
import re
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from fanboard.runner.process.program import run_plumbing
from fanboard.runner.process.view import relocated
from fanboard_domain.errors import Invalid

# Where Python and Node write down the absolute path of a project, or of its environment.
_HOLDS_PATHS = re.compile(
    r".*(\.pth|\.egg-link|/_+editable[^/]*\.py|/pyvenv\.cfg|/\.?bin/[^/]*|/direct_url\.json)"
)
_SCRIPT_BYTES = 2**20
_ASKING_SECONDS = 30
_PYTHONS = ("python", "python3")
_EDITABLE = ("*.pth", "*.egg-link", "_*editable*.py")
_WHERE = "import json, site; print(json.dumps([*site.getsitepackages(), site.getusersitepackages()]))"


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


async def refuse_outside_install(top: Path, words: Iterable[str]) -> None:
    """With no sandbox, a Python outside the checkout that has it installed would import the user's files."""
    for python in {python for word in (*_PYTHONS, *words) if (python := _python_of(word))}:
        if python.is_relative_to(top):
            continue
        asked = await run_plumbing([str(python), "-c", _WHERE], Path("/"), os.environ, b"", _ASKING_SECONDS)
        with suppress(ValueError):
            for folder in map(Path, json.loads(asked.stdout)):
                for file in (file for pattern in _EDITABLE for file in folder.glob(pattern)):
                    if relocated(text := os.fsdecode(file.read_bytes()), top, Path("/")) != text:
                        raise Invalid(
                            f"{file} makes {python} import your checkout, so without a sandbox a check would "
                            "test that in the place of the agent's work. Leave --no-sandbox out, or use a "
                            "virtual environment inside the checkout, such as .venv."
                        )


def _python_of(word: str) -> Path | None:
    """That of a program such as pytest is beside it."""
    with suppress(OSError, ValueError):
        if found := shutil.which(word):
            program = Path(found).absolute()
            is_python = re.fullmatch(r"python[\d.]*", program.name)
            beside = program.resolve().with_name("python")
            return program if is_python else beside if beside.exists() else None
    return None


def _special_files(folder: str, names: list[str]) -> list[str]:
    paths = (Path(folder, name) for name in names)
    return [path.name for path in paths if not (path.is_symlink() or path.is_file() or path.is_dir())]


def _rewrite(file: Path, old_top: Path, new_top: Path) -> None:
    text = os.fsdecode(file.read_bytes())
    if "\0" not in text and (moved := relocated(text, old_top, new_top)) != text:
        file.chmod(file.stat().st_mode | 0o200)
        file.write_bytes(os.fsencode(moved))
