"""Fanboard's top-level packages have everyday names, which a user's own modules can hide."""

from importlib.util import find_spec
from pathlib import Path


def require_own(package: str) -> None:
    """Raise an ImportError that names the clash, without running the other module."""
    ours = Path(__file__).resolve().parents[1] / package / "__init__.py"
    spec = find_spec(package)
    if spec and not (spec.origin and Path(spec.origin).resolve() == ours):
        raise ImportError(
            f"Your module {package!r} ({spec.origin or 'a folder without __init__.py'}) hides Fanboard's "
            f"package of that name ({ours.parent}), which the embedded ledger needs. Rename yours, move it "
            "into a package, or reach the ledger over HTTP with fanboard.client.",
            name=package,
        )
