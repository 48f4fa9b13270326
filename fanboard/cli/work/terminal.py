"""Where a job or a mission shows its progress. Whatever an agent wrote is shown as text.

Failed writes are ignored: a closed terminal must not keep work from being handed back.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Self

import click
from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.text import Text

from fanboard.cli.output import plain


class Terminal:
    """Lines, and under them a picture that is redrawn in place. A log or a pipe gets only the lines."""

    def __init__(self, *, err: bool = False, may_draw: bool = True, keeps_picture: bool = False) -> None:
        self._err, self._keeps_picture = err, keeps_picture
        self._held_back: list[str] = []
        self._live = None
        if may_draw and (sys.stderr if err else sys.stdout).isatty():
            self._live = Live(
                console=Console(stderr=err),
                auto_refresh=False,
                transient=True,
                redirect_stdout=False,
                redirect_stderr=False,
            )

    def __enter__(self) -> Self:
        if self._live:
            self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._live:
            with suppress(OSError):
                self._live.stop()
                if self._keeps_picture:
                    self._live.console.print(self._live.renderable)

    @property
    def height(self) -> int:
        """The rows that there are for a picture, or 0."""
        return self._live.console.height if self._live else 0

    def say(self, line: str) -> None:
        with suppress(OSError):
            if self._live is None:
                click.echo(plain(line), err=self._err)
            elif self._live.is_started:
                self._live.console.print(Text(plain(line)), soft_wrap=True)
            else:
                self._held_back.append(line)

    def draw(self, *rows: RenderableType) -> None:
        if self._live:
            with suppress(OSError):
                self._live.update(Group(*rows), refresh=self._live.is_started)

    @contextmanager
    def making_room(self) -> Iterator[None]:
        """For a question to the user."""
        if self._live:
            self._live.stop()
        try:
            yield
        finally:
            self.__enter__()
            while self._held_back:
                self.say(self._held_back.pop(0))


def row(line: str, style: str = "") -> Text:
    return Text(plain(line), style, no_wrap=True, overflow="ellipsis")
