"""Trouble that a test makes: a server that is down, a lock that is not let go, and writes that fail."""

from contextlib import contextmanager
from uuid import uuid4

from sqlalchemy import text

from tests.groups import sql
from tests.stack import eventually


@contextmanager
def down(stack, server):
    server.kill()
    try:
        yield
    finally:
        server.start()
        stack.engine.dispose()
        stack.wait_until_ready()


@contextmanager
def holding(stack, table, *ids):
    """Hold these rows' locks, as an import holds its tenant's."""
    with stack.engine.begin() as connection:
        locking = text(f"SELECT FROM {table} WHERE id = ANY(:ids) FOR NO KEY UPDATE")
        assert connection.execute(locking, {"ids": list(ids)}).rowcount == len(ids)
        yield


def await_lock_waiters(stack, count=1):
    waiting = "SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'"
    eventually(lambda: len(sql(stack, waiting)) >= count)


@contextmanager
def failing_writes(stack, table, condition):
    """Writing a row that meets `condition` raises an error that no code expects."""
    name = f"fault_{uuid4().hex}"
    sql(stack, f"ALTER TABLE {table} ADD CONSTRAINT {name} CHECK (({condition}) IS NOT TRUE) NOT VALID")
    try:
        yield
    finally:
        sql(stack, f"ALTER TABLE {table} DROP CONSTRAINT {name}")


@contextmanager
def timing_out_writes(stack, table, condition):
    """Updating a row that meets `condition` fails as a statement does that has run out of time."""
    name = f"fault_{uuid4().hex}"
    sql(
        stack,
        f"CREATE FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN RAISE query_canceled; END$$",
    )
    try:
        when = f"FOR EACH ROW WHEN (NEW.{condition})"
        sql(stack, f"CREATE TRIGGER {name} BEFORE UPDATE ON {table} {when} EXECUTE FUNCTION {name}()")
        yield
    finally:
        sql(stack, f"DROP FUNCTION {name} CASCADE")
