"""Reading one of the process's settings."""

import os


def setting(name: str) -> str:
    """Empty if it is unset. A file of variables may have left a space or a CR on it."""
    return os.environ.get(name, "").strip()
