"""The folder that an agent works in, against which its claims' absolute paths are read."""

import os

# In a request to /mcp: the folder, percent-encoded.
FOLDER_HEADER = "Fanboard-Folder"


def own_folders() -> tuple[str, ...]:
    """This process's, by its real path and as the shell spells it, which differ behind a link."""
    real, spelled = os.getcwd(), os.environ.get("PWD", "")  # noqa: PTH109
    return (real, spelled) if spelled and os.path.realpath(spelled) == real else (real,)
