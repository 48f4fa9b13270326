"""Reads `conventions.toml`."""

import re
import tomllib
from functools import cache
from importlib.resources import files
from pathlib import PurePosixPath
from typing import Any

from wcmatch import glob

CONVENTIONS: dict[str, Any] = tomllib.loads((files(__package__) / "conventions.toml").read_text("utf-8"))


@cache
def pattern(text: str) -> re.Pattern[str]:
    return re.compile(text, re.MULTILINE | re.VERBOSE)


def shared(name: str) -> re.Pattern[str]:
    return pattern(CONVENTIONS["patterns"][name])


@cache
def _matchers(globs: tuple[str, ...]) -> "tuple[glob.WcMatcher[str], glob.WcMatcher[str]]":
    """For a file's name, and for its path. Most globs need only the name, which is far quicker to match."""
    of_names = [each for each in globs if "/" not in each]
    of_paths = [each[1:] if each.startswith("/") else f"**/{each}" for each in globs if "/" in each]
    flags = glob.GLOBSTAR | glob.DOTGLOB | glob.BRACE
    return glob.compile(of_names, flags=flags), glob.compile(of_paths, flags=flags)


def matches(path: str, globs: list[str]) -> bool:
    names, paths = _matchers(tuple(globs))
    return names.match(path.rpartition("/")[2]) or paths.match(path)


def is_a(kind: str, path: str) -> bool:
    return matches(path, CONVENTIONS["files"][kind])


@cache  # Every attempt asks it of every path in the repository.
def is_test(path: str) -> bool:
    """Whether the file is a test, or belongs to tests as their fixtures and snapshots do."""
    return is_a("tests", path) or is_a("test_support", path)


def language_of(path: str) -> str | None:
    suffix = PurePosixPath(path).suffix
    return next((name for name, its in CONVENTIONS["languages"].items() if suffix in its["suffixes"]), None)
