"""Backing up and restoring the database."""

import os
from pathlib import Path

import click

from fanboard.cli.output import say
from fanboard_domain.settings import Settings


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
def backup(file: Path) -> None:
    """Save the whole database to FILE.

    The database is that of FANBOARD_DATABASE_URL, else the local stack's, whether it is running or not.
    """
    from fanboard.local import backup

    if file.exists() and not file.is_file():
        raise click.BadParameter("It must be an ordinary file.", param_hint="FILE")
    try:
        key_file = backup.back_up(file)
    except OSError as error:
        raise click.ClickException(f"Could not write {file}: {error.strerror}.") from None
    say(f"Saved to {file}. Keep it private: it holds every tenant's data and model keys.")
    if key_file:
        say(f"{key_file} opens those keys. Store it apart, and put it back beside the backup to restore.")


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def restore(file: Path) -> None:
    """Load a backup into an empty database.

    The database is that of FANBOARD_DATABASE_URL, else a new one in FANBOARD_HOME.
    """
    from fanboard.local import backup

    backup.restore(file)
    if Settings.read(os.environ).database_url:
        say("Restored. Run `fanboard migrate`, and then start the parts with this FANBOARD_DATABASE_URL.")
    else:
        say("Restored. Start it with `fanboard up`.")
