"""`fanboard erase`, and the record that it leaves."""

import sys
from collections.abc import Mapping
from datetime import UTC
from typing import TextIO

import click

from fanboard.cli.ledger.access import tenant_option
from fanboard.cli.operator.database import for_tenant
from fanboard.cli.output import json_option, show
from fanboard.home import local_actor


@click.command()
@click.argument("file", type=click.File(encoding="utf-8-sig"))
@click.option("--reason", help="Why, for the record. It is required, unless this is a dry run.")
@click.option("--dry-run", is_flag=True, help="Only say where the secret is.")
@tenant_option
@json_option
def erase(file: TextIO, reason: str | None, dry_run: bool, tenant: str | None, as_json: bool) -> None:
    """Erase a leaked secret from all that a tenant stores.

    FILE, or - for standard input, has one secret on each line. Exits with 1 if a copy is left.
    """
    from fanboard_domain.erasing import Secrets
    from store.storage import erasing

    if reason is None and not dry_run:
        raise click.UsageError("Give a --reason for the record, or look first with --dry-run.")
    try:
        secrets, erased, actor = Secrets(file.read()), {}, local_actor()
    except UnicodeDecodeError:
        raise click.BadParameter("It is not UTF-8.", param_hint="FILE") from None
    if not dry_run:
        erased = for_tenant(
            tenant, lambda db, owner: erasing.erase(db, owner, secrets, actor, reason or ""), long=True
        )
    left = for_tenant(tenant, lambda db, owner: erasing.find(db, owner, secrets), long=True)

    said = f"Found in {_places(left)}." if dry_run else f"Erased from {_places(erased)}."
    if left and not dry_run:
        said += f"\nStill in {_places(left)}. A name is never rewritten. For a new copy, run this again."
    show({"erased": erased, "left": left}, said, as_json)
    sys.exit(bool(left) and not dry_run)


@click.command()
@tenant_option
@json_option
def erasures(tenant: str | None, as_json: bool) -> None:
    """Who erased a secret, when, why and from where."""
    from store.storage import erasing

    rows = for_tenant(tenant, erasing.list_erasures)
    lines = (
        f"{row['erased_at'].astimezone(UTC):%Y-%m-%d %H:%M} UTC  {row['actor']}  "
        f"{row['reason']}: {_places(row['rows'])}"
        for row in rows
    )
    show(rows, "\n".join(lines) or "Nothing has been erased.", as_json)


def _places(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{place} ({count:,})" for place, count in counts.items()) or "no row"
