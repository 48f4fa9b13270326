"""Which of the two distributions this is: the whole product, or `fanboard-client`, which has no server."""

from pathlib import Path

IS_WHOLE = (Path(__file__).parent / "api" / "__init__.py").exists()


class NotInstalled(ImportError):
    """The light distribution was asked for something that it lacks."""


def require_whole(what: str, otherwise: str = "") -> None:
    if not IS_WHOLE:
        raise NotInstalled(
            f"{what} needs the whole of Fanboard, and only fanboard-client is installed. Run `pip uninstall "
            f"fanboard-client`, then `pip install .` in a checkout of Fanboard. {otherwise}".rstrip()
        )
