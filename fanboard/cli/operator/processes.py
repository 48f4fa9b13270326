"""The service's processes, one command each."""

import os
import warnings

import click

import fanboard_tracing as tracing
from fanboard.local.ports import DEFAULT_PORT
from fanboard_domain.messages import Queue
from fanboard_domain.settings import Settings


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True)
@click.option("--port", type=click.IntRange(1, 65535), default=DEFAULT_PORT, show_default=True)
def api(host: str, port: int) -> None:
    """Serve HTTP, MCP and the web page."""
    tracing.spare_the_sdk(os.environ)
    from fanboard.api.server import serve
    from tasks.runtime import logs

    settings = Settings.read(os.environ)
    logs.configure(settings.log_level)  # The same lines as a worker's and beat's, whose ids join up.
    serve(settings, host, port)


@click.command()
@click.option("--queue", type=click.Choice([queue.value for queue in Queue]), help="Serve only this queue.")
def worker(queue: str | None) -> None:
    """Admit, verify and commit what the API enqueues."""
    settings = Settings.read(os.environ)
    settings.require_model()
    settings.require_redis_url()
    tracing.spare_the_sdk(os.environ)
    # Before Celery does, because it would look for modules in the current folder first.
    import tasks.runtime.worker  # noqa: F401

    alone = ["--without-gossip", "--without-mingle", "--without-heartbeat", "--hostname", f"{_name()}@%h"]
    # Celery warns root against pickle, which this app does not accept.
    warnings.filterwarnings("ignore", module="celery.platforms")
    _celery("worker", *alone, "--queues", queue or ",".join(Queue))


@click.command()
def beat() -> None:
    """Start the sweeper and the reconciler on schedule."""
    Settings.read(os.environ).require_redis_url()
    tracing.spare_the_sdk({})  # Beat records no spans.
    from tasks import app

    app.conf.include = []  # Beat needs only the tasks' names.
    _celery("beat")


@click.command()
def migrate() -> None:
    """Bring the database's schema up to this release."""
    from fanboard.local.discovery import database_url
    from store.db import engine, schema

    schema.migrate(engine.connect(database_url()))
    click.echo(f"The schema is at {schema.revisions()[-1]}.")


def _celery(*arguments: str) -> None:
    """`app.start` would drop the exit status, and with it a worker's reason for refusing to start."""
    from celery.bin.celery import celery

    celery.main(["--app", "tasks", "--quiet", *arguments])


def _name() -> str:
    return f"fanboard-{os.getpid()}"
