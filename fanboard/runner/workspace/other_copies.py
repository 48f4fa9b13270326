"""Refusing an installation that would have a check test some other copy of the project than the agent's."""

import json
import os
import re
import shutil
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from fanboard.runner.process.plumbing import run_plumbing
from fanboard.runner.workspace.repository import Repository
from fanboard_domain.errors import Invalid

_ASKING_SECONDS = 30
_EDITABLE = ("*.pth", "*.egg-link", "_*editable*.py")
_WHERE = "import json, site; print(json.dumps([*site.getsitepackages(), site.getusersitepackages()]))"
_PATH = re.compile(r"""^/.*$|(?<=['"])/[^'"\n]*""", re.MULTILINE)
_INSTEAD = "so a check would test that in the place of the agent's work"


async def refuse_other_copies(
    repository: Repository, words: Collection[str], *, has_sandbox: bool, has_setup: bool
) -> None:
    """`words` are those of the checks. A set-up is trusted to install the workspace's own files."""
    top, worktrees = repository.top, await repository.worktrees()
    named = {python for word in words if (python := _python_of(top / repository.subfolder, word))}
    for python in named or filter(None, [_python_of(top, "python") or _python_of(top, "python3")]):
        is_own = python.parent.resolve().is_relative_to(top)
        for folder in await _site_folders(python):
            for file, place in _editable_installs(folder, worktrees):
                if place != top:
                    raise Invalid(f"{file} makes {python} import {place}, {_INSTEAD}. Install from {top}.")
                if not (has_sandbox or is_own):
                    raise Invalid(
                        f"{file} makes {python} import your checkout, {_INSTEAD}. Leave --no-sandbox out, or "
                        "use a virtual environment inside the checkout, such as .venv."
                    )
            for record in () if has_setup else _plain_installs(folder, worktrees):
                raise Invalid(
                    f"{record} is a copy of this project as it was when installed, {_INSTEAD}. "
                    "Install it with `pip install -e`, or give a --setup that installs it."
                )
    for link, place in () if has_setup else _node_links_above(top, worktrees):
        raise Invalid(f"Node finds {link}, which leads into {place}, {_INSTEAD}. Install in {top} too.")


def _worktree_of(path: Path, worktrees: Sequence[Path]) -> Path | None:
    """One may lie within another. What is installed in one is not its source."""
    path = Path(os.path.realpath(path))
    around = [] if {"node_modules", "site-packages"} & set(path.parts) else worktrees
    return max((each for each in around if path.is_relative_to(each)), default=None)


def _python_of(start: Path, word: str) -> Path | None:
    """That of a program such as pytest is beside it."""
    with suppress(OSError, ValueError):
        if found := shutil.which(start / word if "/" in word else word):
            program = Path(found).absolute()
            beside = program.resolve().with_name("python")
            is_python = re.fullmatch(r"python[\d.]*", program.name)
            is_in_environment = (beside.parent.parent / "pyvenv.cfg").exists() and beside.exists()
            return program if is_python else beside if is_in_environment else None
    return None


async def _site_folders(python: Path) -> list[Path]:
    asked = await run_plumbing([str(python), "-c", _WHERE], Path("/"), os.environ, b"", _ASKING_SECONDS)
    with suppress(ValueError):
        return list(map(Path, json.loads(asked.stdout)))
    return []


def _editable_installs(folder: Path, worktrees: Sequence[Path]) -> Iterator[tuple[Path, Path]]:
    for file in (file for pattern in _EDITABLE for file in folder.glob(pattern)):
        for path in _PATH.findall(os.fsdecode(file.read_bytes())):
            if place := _worktree_of(Path(path), worktrees):
                yield file, place


def _plain_installs(folder: Path, worktrees: Sequence[Path]) -> Iterator[Path]:
    for file in folder.glob("*.dist-info/direct_url.json"):
        with suppress(ValueError, KeyError):
            origin = json.loads(file.read_bytes())
            source = Path(unquote(origin["url"].removeprefix("file://")))
            if not origin["dir_info"].get("editable") and _worktree_of(source, worktrees):
                yield file.parent


def _node_links_above(top: Path, worktrees: Sequence[Path]) -> Iterator[tuple[Path, Path]]:
    for folder in (parent / "node_modules" for parent in top.parents):
        for link in (*folder.glob("[!@.]*"), *folder.glob("@*/*")):
            is_shadowed = (top / "node_modules" / link.relative_to(folder)).exists()
            if not is_shadowed and (place := _worktree_of(link, worktrees)) and place != top:
                yield link, place
