"""`fanboard capture`: bring other harnesses' sessions into the ledger."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from fanboard.cli.output import json_option, plain, say, say_json

if TYPE_CHECKING:
    from fanboard.harness.capture import CaptureReport

_LOG_EVERY_SECONDS = 5


@click.command()
@click.argument("provider")
@click.argument("sources", metavar="[SOURCE]...", nargs=-1)
@click.option("--text", is_flag=True, help="Also store visible text. Never thinking, tool input or output.")
@click.option("--tenant", metavar="NAME", help="The tenant, if the database has several.")
@json_option
def capture(provider: str, sources: tuple[str, ...], text: bool, tenant: str | None, as_json: bool) -> None:
    """Record other harnesses' sessions in the ledger.

    PROVIDER is amp, claude-code, codex or an installed connector. A SOURCE is a transcript, a folder of
    them or a session id. With none, every session in the harness's own folder is captured.

    Only metadata is stored unless you pass --text. Running it again adds only what is new.
    """
    from fanboard.cli.ledger.access import open_ledger
    from fanboard.harness.capture import capture_session
    from fanboard.harness.checkpoints import Checkpoints
    from fanboard.harness.connectors import ConnectorError, find_sessions, load_connector
    from fanboard.home import home

    connector = load_connector(provider, text=text)
    holds_secret = _secret_scan(text)
    checkpoints = Checkpoints(home() / "capture" / ("text" if text else "metadata"))
    reports: list[CaptureReport] = []
    errors: list[str] = []
    with open_ledger(tenant) as ledger:
        for found in (found for source in sources or [None] for found in find_sessions(connector, source)):
            if isinstance(found, ConnectorError):
                errors.append(str(found))
                _tell(f"Error: {found}")
                continue
            with _progress() as show:
                report = capture_session(
                    ledger,
                    connector,
                    found,
                    text=text,
                    checkpoints=checkpoints,
                    holds_secret=holds_secret,
                    on_progress=show,
                )
            reports.append(report)
            if not as_json:
                say(_line(report))
            for notice in _notices(report):
                _tell(notice)

    added = sum(report.added for report in reports)
    if as_json:
        say_json({"added": added, "sessions": reports, "errors": errors})
    elif reports:
        kind = "with visible text" if text else "metadata only"
        say(f"{_count(len(reports), 'session')}, {_count(added, 'new artifact')}, {kind}.")
    if errors or any(report.error for report in reports):
        raise SystemExit(1)


def _secret_scan(text: bool) -> Callable[[str], bool]:
    """The best that is installed. Whoever stores text is told if it is the narrower one."""
    from fanboard_secrets import holds_common_secret, holds_secret
    from fanboard_secrets.catalogue import has_catalogue

    if has_catalogue():
        return holds_secret
    if text:
        _tell(
            "Warning: text is checked only for passwords, private keys and the best-known providers' keys. "
            "For the full catalogue, run `pip install './client[secrets]'` in a checkout of Fanboard."
        )
    return holds_common_secret


@contextmanager
def _progress() -> Iterator[Callable[["CaptureReport", float | None], None]]:
    """A bar on a terminal. In a log, a line every few seconds."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

    console = Console(stderr=True)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn()
    bar = Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
    task = bar.add_task("Reading", total=None)
    logged_at = bar.get_time()

    def show(report: "CaptureReport", share: float | None) -> None:
        nonlocal logged_at
        status = plain(f"{report.ref}: {report.added:,} new")
        bar.update(task, description=status, completed=share, total=None if share is None else 1)
        if bar.disable and bar.get_time() - logged_at >= _LOG_EVERY_SECONDS:
            logged_at = bar.get_time()
            _tell(status if share is None else f"{status}, {share:.0%} read")

    with bar:
        yield show


def _line(report: "CaptureReport") -> str:
    state = "failed" if report.error else report.state or "unknown"
    title = " ".join((report.title or "").split())
    return f"{report.ref}  {state}  {report.added:,} new  {title}".rstrip()


def _notices(report: "CaptureReport") -> Iterator[str]:
    for secret in report.secrets:
        where = (
            f"message {secret.native_id} (artifact {secret.artifact_id})"
            if secret.artifact_id
            else "its title"
        )
        yield f"Warning: {report.ref}: {where} seems to hold a secret. If it does, rotate the secret."
    for warning in report.warnings:
        yield f"Warning: {report.ref}: {warning}"
    if report.more_warnings:
        yield f"Warning: {report.ref}: and {report.more_warnings:,} more"
    if report.error:
        yield f"Error: {report.ref}: {report.error}"


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _tell(text: str) -> None:
    click.echo(plain(text), err=True)
