"""The service's processes, one command each."""

import os
import tempfile
import time
import warnings
from pathlib import Path

import click

import fanboard_tracing as tracing
from fanboard.cli.output import warn
from fanboard.local.ports import DEFAULT_PORT
from fanboard_domain.errors import Unavailable
from fanboard_domain.messages import Queue
from fanboard_domain.settings import Settings


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True)
@click.option("--port", type=click.IntRange(1, 65535), default=DEFAULT_PORT, show_default=True)
def api(host: str, port: int) -> None:
    """Serve HTTP, MCP and the dashboard."""
    tracing.spare_the_sdk(os.environ)
    from fanboard.api.server import serve
    from tasks.runtime import logs

    settings = Settings.read(os.environ)
    logs.configure(settings.log_level)  # The same lines as a worker's and beat's, whose ids join up.
    serve(settings, host, port)


@click.command()
@click.option("--queue", type=click.Choice([queue.value for queue in Queue]), help="Serve only this queue.")
@click.option(
    "--check", is_flag=True, help="Start nothing. Exit with 0 if a worker on this machine is working."
)
def worker(queue: str | None, check: bool) -> None:
    """Admit, verify and commit what the API enqueues."""
    health_file = Path(tempfile.gettempdir(), f"fanboard-worker-{os.getuid()}")
    if check:
        _check("worker", "looked for tasks", health_file)
        return
    settings = Settings.read(os.environ)
    settings.require_model()
    settings.require_redis_url()
    tracing.spare_the_sdk(os.environ)
    # Before Celery does, because it would look for modules in the current folder first.
    import tasks.runtime.worker  # noqa: F401
    from tasks.runtime.worker_health import show_health

    show_health(health_file)
    alone = ["--without-gossip", "--without-mingle", "--without-heartbeat", "--hostname", f"{_name()}@%h"]
    # Celery warns root against pickle, which this app does not accept.
    warnings.filterwarnings("ignore", module="celery.platforms")
    _celery("worker", *alone, "--queues", queue or ",".join(Queue))


@click.command()
@click.option(
    "--check", is_flag=True, help="Start nothing. Exit with 0 if a beat on this machine is working."
)
def beat(check: bool) -> None:
    """Start the sweeper and the reconciler on schedule."""
    if check:
        from beat_schedule import HEALTH_FILE

        _check("beat", "sent a task", HEALTH_FILE)
        return
    Settings.read(os.environ).require_redis_url()
    tracing.spare_the_sdk({})  # Beat records no spans.
    from tasks import app

    app.conf.include = []  # Beat needs only the tasks' names.
    _celery("beat")


@click.command()
@click.option("--encrypt", is_flag=True, help="Also put stored secrets under FANBOARD_ENCRYPTION_KEY.")
def migrate(encrypt: bool) -> None:
    """Bring the database's schema up to this release. Stop the service first."""
    from fanboard.home import home
    from fanboard.local import encryption_key
    from fanboard.local.discovery import database_url
    from store.db import engine, schema
    from store.tenants import models
    from store.webhooks import webhooks

    database, keys = engine.connect(database_url()), encryption_key.find(home())
    click.get_current_context().call_on_close(database.dispose)
    if encrypt and not keys:
        raise click.UsageError("--encrypt needs FANBOARD_ENCRYPTION_KEY. Give it to every worker first.")
    schema.migrate(database)
    click.echo(f"The schema is at {schema.revisions()[-1]}.")
    if encrypt and keys:
        if unreadable := engine.transact(database, lambda db: models.encrypt_all(db, keys)):
            warn(
                f"FANBOARD_ENCRYPTION_KEY does not open the provider keys of {', '.join(unreadable)}. "
                "Add their key after a comma, or run `fanboard tenant set-model` again."
            )
        else:
            click.echo("Every provider key is encrypted.")
        for webhook_id in engine.transact(database, lambda db: webhooks.encrypt_all(db, keys)):
            warn(f"FANBOARD_ENCRYPTION_KEY does not open the secret of webhook {webhook_id}. Add it again.")
    elif clear := engine.transact(database, models.tenants_in_the_clear):
        warn(
            f"Some secrets of {', '.join(clear)} are not encrypted. Once every worker "
            "has FANBOARD_ENCRYPTION_KEY, run `fanboard migrate --encrypt`."
        )


def _check(part: str, did: str, file: Path) -> None:
    from beat_schedule import HEALTHY_SECONDS

    try:
        age = time.time() - file.stat().st_mtime
    except FileNotFoundError:
        raise Unavailable(f"No {part} has {did} from here: there is no {file}.") from None
    if age > HEALTHY_SECONDS:
        raise Unavailable(f"The {part} last {did} {age:.0f} s ago. It is stuck or gone, or Redis is away.")
    click.echo(f"The {part} {did} {age:.0f} s ago.")


def _celery(*arguments: str) -> None:
    """`app.start` would drop the exit status, and with it a worker's reason for refusing to start."""
    from celery.bin.celery import celery

    celery.main(["--app", "tasks", "--quiet", *arguments])


def _name() -> str:
    return f"fanboard-{os.getpid()}"
