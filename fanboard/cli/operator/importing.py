"""`fanboard import`: bringing another system's data into a tenant."""

from pathlib import Path

import click
from rich.console import Console
from rich.progress import Progress, SpinnerColumn, TextColumn

from fanboard.cli.output import json_option, say, say_json
from fanboard.local.discovery import database_url
from fanboard_domain.errors import Conflict, Invalid


@click.group("import")
def import_() -> None:
    """Bring another system's data into a tenant."""


@import_.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--tenant", metavar="NAME", help="The tenant, if the database has several.")
@json_option
def trestle(file: Path, tenant: str | None, as_json: bool) -> None:
    """Load a Trestle SQLite file, current or legacy, into the ledger.

    All of it is imported or none. The file is only read, and importing it again changes nothing.
    """
    from store.db.engine import connect
    from store.ledger.embedded import open_tenant
    from store.ledger.trestle import import_file

    engine = connect(database_url())
    console = Console(stderr=True)
    columns = SpinnerColumn(), TextColumn("{task.completed:,} rows read")
    try:
        tenant_id = open_tenant(engine, tenant, create=False)
        with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress:
            rows = progress.add_task("import", total=None)
            tallies = import_file(engine, tenant_id, file, lambda: progress.advance(rows))
    except (Invalid, Conflict) as error:
        raise type(error)(f"Nothing was imported. {error.detail}") from None
    finally:
        engine.dispose()

    if as_json:
        say_json(tallies)
        return
    for kind, tally in tallies.items():
        say(f"{kind:<13}{tally.added:>9,} added{tally.present:>9,} already there")
