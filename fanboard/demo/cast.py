"""A scripted worker, who says on the terminal what it does and what comes of it."""

import textwrap
from pathlib import Path

import click

from fanboard.cli.output import plain
from fanboard.client import Session
from fanboard.demo.project import Check, Project
from fanboard_domain.board.reasons import Reason
from fanboard_domain.board.sharing import Shared
from fanboard_domain.errors import Unavailable

_WIDTH = 100


class NoVerdict(Unavailable):
    """The model did not judge a note, so the rest of the story would show nothing."""


def heading(text: str) -> None:
    click.secho(f"\n{text}", bold=True)


def tell(who: str, text: str, colour: str | None = None) -> None:
    for line in plain(text).splitlines():
        for part in textwrap.wrap(line, _WIDTH - 9, subsequent_indent="  "):
            click.echo(f"  {who:7}{click.style(part, fg=colour)}")
            who = ""


class Worker:
    """`session` is reached through the worker's own token, as a real agent's would be."""

    def __init__(self, session: Session, folder: Path) -> None:
        self.session = session
        self.label = session.get().label or ""
        self.project = Project(folder / self.label)

    def says(self, text: str) -> None:
        tell(self.label, text)

    def runs(self, name: str) -> Check:
        check = self.project.check(name)
        tell(self.label, check.log, "bright_black")
        return check

    def posts(self, kind: str, content: str, *, citing: Check | None = None, deserved: bool = True) -> bool:
        """Returns whether it was admitted. `deserved` is whether it should be."""
        self.says(f"{kind}: {content}" + (" (citing that log)" if citing else ""))
        shared = self.session.share(kind, content, ref=self.session.record(citing.log) if citing else None)
        report(shared)
        if bool(shared.admitted) != deserved:
            tell("", "The model got that one wrong. Measure a model with `fanboard verifier eval`.", "yellow")
            # Left on the board, a false result would make the true one a duplicate.
            for note in shared.admitted:
                self.session.retract_note(note.id)
                self.says(f"retracts n{note.id}")
        return bool(shared.admitted)


def report(shared: Shared, who: str = "") -> None:
    for note in shared.admitted:
        tell(who, f"-> admitted as n{note.id}", "green")
    for rejection in shared.rejected:
        if rejection.code in (Reason.VERIFIER_UNAVAILABLE, Reason.TOKEN_CAP):
            raise NoVerdict(rejection.reason)
        tell(who, f"-> rejected ({rejection.code}): {rejection.reason}", "red")
