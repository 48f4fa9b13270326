"""The operator's commands for what a tenant stores."""

import re
import tempfile
from collections.abc import Mapping
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any
from uuid import UUID

import click
from pydantic import ByteSize, TypeAdapter

from fanboard.cli.operator.database import for_tenant
from fanboard.cli.operator.durations import Duration, as_typed
from fanboard.cli.output import json_option, say, show
from fanboard_domain.sizes import in_words

if TYPE_CHECKING:
    from store.db.engine import Connection


def _size(_: click.Context, __: click.Parameter, typed: str | None) -> int | None:
    if typed is None:
        return None
    # pydantic reads the start of what it is given, and would take 1,000GB for one byte.
    if not re.fullmatch(r"[0-9]{1,18}(\.[0-9]+)? ?([kmgt]i?b|b)?", typed, re.IGNORECASE):
        raise click.BadParameter(f"{typed!r} is not a size such as 500MB or 20GB.")
    return min(TypeAdapter(ByteSize).validate_python(typed), 2**62)


@click.command("set-retention")
@click.argument("name")
@click.argument("period", type=Duration(), required=False)
@click.option("--artifacts", type=Duration(), help="Also purge the ledger's unpinned artifacts at this age.")
def set_retention(name: str, period: timedelta | None, artifacts: timedelta | None) -> None:
    """Purge a tenant's sessions, work and events after PERIOD, such as 30d.

    Where no period is given, the data is kept for ever.
    """
    from store.storage import retention

    for_tenant(
        name,
        lambda db, tenant_id: retention.set_retention(db, retention.Retention(tenant_id, period, artifacts)),
    )
    sessions, evidence = (as_typed(kept) if kept else "ever" for kept in (period, artifacts))
    say(f"{name} now keeps sessions for {sessions}, and artifacts for {evidence}.")


@click.command("set-quota")
@click.argument("name")
@click.argument("size", required=False, callback=_size)
def set_quota(name: str, size: int | None) -> None:
    """Refuse a tenant new data once it stores SIZE, such as 20GB. Without SIZE, lift the limit."""
    from store.storage import quotas

    for_tenant(name, lambda connection, tenant_id: quotas.set_quota(connection, tenant_id, size))
    if size is None:
        say(f"{name} now has no quota.")
    else:
        stored = sum(for_tenant(name, quotas.measure, long=True).values())
        say(f"{name} now has a quota of {in_words(size)}, and stores {in_words(stored)}.")


@click.command()
@click.argument("name")
@json_option
def usage(name: str, as_json: bool) -> None:
    """Measure what a tenant stores, by table. Its quota goes by the new figure at once."""
    from store.storage import quotas

    sizes = for_tenant(name, quotas.measure, long=True)
    largest_first = sorted({"in all": sum(sizes.values()), **sizes}.items(), key=lambda item: -item[1])
    lines = (f"{in_words(size):>10}  {table}" for table, size in largest_first if size)
    show({"stored_bytes": sum(sizes.values()), "tables": sizes}, "\n".join(lines), as_json)


@click.command()
@click.argument("name")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
def export(name: str, file: Path) -> None:
    """Write a tenant's data to FILE as JSON Lines, without its credentials."""
    from store.storage import leaving

    def write(connection: "Connection", tenant_id: UUID) -> None:
        with tempfile.TemporaryDirectory(dir=file.parent, prefix=".export-") as folder:
            draft = Path(folder, "draft")
            draft.touch(mode=0o600)
            with draft.open("w", encoding="utf-8") as lines:
                lines.writelines(f"{line}\n" for line in leaving.export(connection, tenant_id))
            draft.replace(file)

    if file.exists() and not file.is_file():
        raise click.BadParameter("It must be an ordinary file.", param_hint="FILE")
    try:
        for_tenant(name, write, long=True, snapshot=True)
    except OSError as error:
        raise click.ClickException(f"Could not write {file}: {error.strerror}.") from None
    say(f"Saved to {file}.")


@click.command()
@click.argument("name")
@click.option("--yes", is_flag=True, help="Do not ask first.")
def delete(name: str, yes: bool) -> None:
    """Delete a tenant with all that it stores, its ledger included."""
    from store.storage import leaving

    for_tenant(name, lambda *_: None)
    if not yes:
        click.confirm(f"Delete {name} and all its data? Only a backup can bring it back.", abort=True)
    for_tenant(name, leaving.shut_out, long=True)
    say(f"Deleted {name}: {for_tenant(name, leaving.delete_tenant, long=True):,} rows.")


def limits_in_words(tenant: Mapping[str, Any]) -> str:
    """The end of its line in `fanboard tenant list`."""
    periods = {"sessions": tenant["retention"], "artifacts": tenant["artifact_retention"]}
    words = "".join(f", {what} kept for {as_typed(kept)}" for what, kept in periods.items() if kept)
    if tenant["quota_bytes"] is None:
        return words
    return f"{words}, {in_words(tenant['stored_bytes'])} of {in_words(tenant['quota_bytes'])}"


TENANT_COMMANDS = [set_retention, set_quota, usage, export, delete]
