"""Whether storage levels off under a retention: a steady load with one and then, as the baseline, without.

    python -m bench.soak

Time is shortened: the retention is seconds, and the sweeper and autovacuum come round as much more often.
"""

import random
import time
from datetime import timedelta
from typing import Any

import click
from sqlalchemy import func, select, text

from bench.stack import Stack, Tenant, own_postgres, own_redis, running
from bench.turns.outputs import output_and_note
from fanboard.client import Client, Session
from store.storage import quotas
from store.storage.ownership import tables
from store.storage.retention import Retention, set_retention

_SAMPLE_SECONDS = 15


def one_round(client: Client, lasting: Session, chance: random.Random) -> None:
    """A job that ends, a fan-out that is abandoned, and more work under a root that never ends."""

    def work(session: Session) -> None:
        output, note = output_and_note(chance)
        session.share("FACT", note[:200], ref=session.record(output))
        session.update()

    job = client.create_job([{"name": name, "goal": f"Mend {name}.py"} for name in "ab"], topic="soak")
    while assignment := client.take_work(group_id=job.id, runner={}):
        work(attempt := client.session(assignment.session_id))
        attempt.worker_complete("Mended")

    for root in (client.create_session("Abandoned"), lasting):
        worker = client.session(root.spawn_worker("Look into the tests"))
        worker.create_token()
        work(worker)
        root.update()
    worker.worker_complete("Looked")

    name, (output, _) = str(worker.id), output_and_note(chance)
    session = {"provider": "fanboard", "sessionId": name}
    artifact = {"session": session, "nativeId": name, "kind": "log", "locator": {}, "text": output}
    client.coordination(
        {"operation": "indexArtifacts", "arguments": {"artifacts": [artifact]}, "requestId": name}
    )


def sample(stack: Stack, tenant: Tenant) -> str:
    with stack.engine.begin() as connection:
        stored = sum(quotas.measure(connection, tenant.id).values())
        rows = sum(
            connection.execute(select(func.count()).select_from(table)).scalar_one() for table in tables()
        )
        on_disk = sum(
            connection.execute(select(func.pg_total_relation_size(table.name))).scalar_one()
            for table in tables()
        )
    return f"{rows:,} | {stored / 1e6:.1f} | {on_disk / 1e6:.1f}"


@click.command()
@click.option("--retention", default=15, show_default=True, help="In seconds.")
@click.option("--seconds", default=135, show_default=True, help="How long to run under it.")
@click.option("--baseline", default=30, show_default=True, help="How long to go on without it.")
@click.option("--rate", default=3.0, show_default=True, help="Rounds a second.")
def main(retention: int, seconds: int, baseline: int, rate: float) -> None:
    kept, chance = timedelta(seconds=retention), random.Random(0)
    settings: dict[str, Any] = {
        "sweep_interval_seconds": 2,
        "board_purge_after_days": kept / timedelta(days=1),
        "max_spawns_per_tree": 10**9,
    }
    with (
        own_postgres() as postgres,
        own_redis() as redis,
        running(postgres.url, redis.url, **settings) as stack,
    ):
        with stack.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
            connection.execute(text("ALTER SYSTEM SET autovacuum_naptime = '3s'"))
            connection.execute(select(func.pg_reload_conf()))
        tenant, rounds = stack.new_tenant(), 0
        with Client(stack.url, tenant.api_key) as client:
            lasting, began = client.create_session("Lasting", board={"mode": "rolling"}), time.monotonic()
            click.echo("| Seconds | Retention | Rounds | Rows | MB stored | MB on disk |")
            for until in range(_SAMPLE_SECONDS, seconds + baseline + 1, _SAMPLE_SECONDS):
                period = kept if until <= seconds else None
                with stack.engine.begin() as connection:
                    set_retention(connection, Retention(tenant.id, period, period))
                while (elapsed := time.monotonic() - began) < until:
                    time.sleep(max(rounds / rate - elapsed, 0))
                    one_round(client, lasting, chance)
                    rounds += 1
                shown = f"{retention} s" if period else "none"
                click.echo(f"| {until} | {shown} | {rounds} | {sample(stack, tenant)} |")
        if errors := stack.logs().count('"level": "error"'):
            raise click.ClickException(f"The service logged {errors} errors.")


if __name__ == "__main__":
    main()
