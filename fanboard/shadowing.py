"""Fanboard's top-level packages have everyday names, which a user's own modules can hide."""

import sys
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path

_ROOT = Path(__file__).resolve().parents[1]
_EVERYDAY_NAMES = ("store", "tasks", "verifier", "beat_schedule")


def prefer_own() -> None:
    """Search last the folders that would hide one of our packages. It is for Fanboard's own processes.

    PYTHONPATH is left as it is, since the programs that an agent or a runner starts may need it.
    """
    sys.path.sort(key=_hides_ours)


def require_own(package: str) -> None:
    """Raise an ImportError that names the clash, without running the other module."""
    ours = _ROOT / package / "__init__.py"
    spec = find_spec(package)
    if spec and not (spec.origin and Path(spec.origin).resolve() == ours):
        raise ImportError(
            f"Your module {package!r} ({spec.origin or 'a folder without __init__.py'}) hides Fanboard's "
            f"package of that name ({ours.parent}), which the embedded ledger needs. Rename yours, move it "
            "into a package, or reach the ledger over HTTP with fanboard.client.",
            name=package,
        )


def _hides_ours(folder: str) -> bool:
    found = (PathFinder.find_spec(name, [folder]) for name in _EVERYDAY_NAMES)
    return any(spec and spec.origin for spec in found) and Path(folder).resolve() != _ROOT
