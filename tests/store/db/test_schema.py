from datetime import UTC, datetime
from types import SimpleNamespace
from uuid import uuid4

import pytest
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.config import Config
from alembic.migration import MigrationContext
from sqlalchemy import text

import store.handlers  # noqa: F401  Declares every table.
from fanboard_domain.errors import Conflict
from fanboard_domain.sessions.sessions import Event
from store.db import engine, schema
from store.db.tables import Base
from tests.groups import at_once
from tests.running import fanboard

DEFINITIONS = """
    SELECT conname || ' ' || pg_get_constraintdef(oid) FROM pg_constraint
    WHERE connamespace = 'public'::regnamespace AND NOT starts_with(conname, 'fanboard_schema')
    UNION SELECT indexdef FROM pg_indexes WHERE schemaname = 'public' AND tablename <> 'fanboard_schema'
"""
OLD_ROWS = """
    INSERT INTO tenants (id, name) VALUES (:t, 'acme');
    INSERT INTO boards (id, tenant_id) VALUES (:b, :t);
    INSERT INTO credentials (id, tenant_id, actor, digest)
    VALUES (:t, :t, 'a', 'limited:'::bytea || :digest), (:b, :t, 'b', repeat('limited:', 4)::bytea);
    INSERT INTO notes
        (board_id, writer_id, writer_label, type, content, digest, key, status,
        created_at, posted_at, expires_at)
    SELECT :b, :b, 'w1', 'CLAIM', key, key, key, 'active', now(), now(), now()
    FROM unnest(CAST(:keys AS text[])) key;
    INSERT INTO rejections VALUES (:b, 'vague', 5), (:b, 'duplicate', 1), (:b, 'secret', 4);
    INSERT INTO writer_rejections VALUES (:b, 'w1', 'vague', 2, now()), (:b, 'w1', 'secret', 4, now());
    INSERT INTO requests (tenant_id, request_id, actor, fingerprint, result, complete, received_at)
    VALUES (:t, 'event', 'a', '', :event, true, now()), (:t, 'root', 'a', '', '{"title":"Kept"}', true, now())
"""


@pytest.fixture
def database(postgres):
    engines = []

    def make():
        engines.append(engine.connect(postgres.new_database(), pool_size=4))
        return engines[-1]

    yield make
    for made in engines:
        made.dispose()


def test_migrations_produce_exactly_the_declared_schema(database):
    migrated, declared = database(), database()
    schema.migrate(migrated)

    with migrated.connect() as actual, declared.begin() as wanted:
        for (extension,) in actual.exec_driver_sql("SELECT extname FROM pg_extension"):
            wanted.exec_driver_sql(f"CREATE EXTENSION IF NOT EXISTS {extension}")
        Base.metadata.create_all(wanted)
        context = MigrationContext.configure(actual, opts={"version_table": schema.VERSION_TABLE})

        assert compare_metadata(context, Base.metadata) == []
        assert set(actual.exec_driver_sql(DEFINITIONS)) == set(wanted.exec_driver_sql(DEFINITIONS))


def test_service_whose_pulses_have_gaps_is_not_taken_for_a_stopped_one(database, monkeypatch):
    old, soon = database(), "now() + interval '4 s'"
    schema.migrate(old)

    def run(statement):
        engine.transact(old, lambda db: db.exec_driver_sql(statement))

    def migrate(last_pulse, meanwhile):
        run("UPDATE fanboard_version SET version = '0.0.1'; DELETE FROM pulse; DELETE FROM mutation_replies")
        run(f"INSERT INTO pulse (good_until) VALUES (now() - interval '{last_pulse}')")
        monkeypatch.setattr(schema, "time", SimpleNamespace(sleep=lambda _: run(meanwhile)))
        schema.migrate(old)

    pulse = f"UPDATE pulse SET good_until = {soon}"
    write = f"""INSERT INTO mutation_replies (id, tenant_id, reply, deadline, closed_at)
        VALUES ('{uuid4()}', '{uuid4()}', '', {soon}, {soon})"""
    for sign_of_life in pulse, write:
        with pytest.raises(Conflict, match="Stop every API"):
            migrate("10 s", sign_of_life)
    migrate("0 s", "SELECT 'It has just stopped.'")
    migrate("1 hour", "There is no wait, or this would fail.")


def test_unmigrated_database_is_refused_with_the_remedy(database):
    with database().connect() as connection, pytest.raises(Conflict, match="fanboard migrate"):
        schema.require_current(connection)


def test_any_number_of_migrations_may_run_at_once(database):
    shared = database()

    at_once(lambda _: schema.migrate(shared), range(4))

    with shared.connect() as connection:
        assert schema.current_revision(connection) == schema.revisions()[-1]


def test_migration_gives_each_stored_thing_its_one_form(database):
    """As a database holds them that was written in format 1 and then in format 2."""
    old, tenant, board = database(), uuid4(), uuid4()
    at = datetime(2026, 1, 2, tzinfo=UTC)
    event = Event(id=9, session_id=board, type='a "log"', data={"a": {"created_at": "then"}}, created_at=at)
    keys = ["`a.py`", "src/../b.py", "c.py", "'c.py'", "''"]
    given = {"t": tenant, "b": board, "keys": keys, "event": event.model_dump_json(), "digest": b"d" * 32}
    with old.begin() as connection:
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", "store:migrations")
        command.upgrade(config, "0013")
        for statement in OLD_ROWS.split(";"):
            connection.execute(text(statement), given)

    schema.migrate(old)

    with old.connect() as connection:

        def rows(query):
            return connection.exec_driver_sql(query).all()

        assert [key for (key,) in rows("SELECT key FROM notes ORDER BY id")] == [
            "a.py",
            "b.py",
            "c.py",
            "'c.py'",
            None,
        ]
        assert rows("SELECT digest FROM credentials ORDER BY actor") == [(b"d" * 32,), (b"limited:" * 4,)]
        assert rows("SELECT writer_label, reason, count FROM writer_rejections ORDER BY 1, 2") == [
            ("unknown", "duplicate", 1),
            ("unknown", "vague", 3),
            ("w1", "secret", 4),
            ("w1", "vague", 2),
        ]
        assert rows("SELECT result, has_text FROM requests ORDER BY request_id") == [
            (event.model_copy(update={"data": {}}).model_dump_json(), False),
            ('{"title":"Kept"}', True),
        ]


def test_migration_ties_a_token_to_its_key_where_only_one_could_have_made_it(database):
    old, tenant = database(), uuid4()
    rows = """
        INSERT INTO tenants (id, name) VALUES (:t, 'acme');
        INSERT INTO boards (id, tenant_id) VALUES (:t, :t);
        INSERT INTO sessions (id, tenant_id, board_id, status, ref_provider, ref_session_id, created_at)
        VALUES (:t, :t, :t, 'active', 'a', 'a', now());
        INSERT INTO credentials (id, tenant_id, actor, digest, session_id, created_at)
        SELECT gen_random_uuid(), :t, name, name::bytea, CASE WHEN name ~ 'token' THEN :t END, to_timestamp(n)
        FROM unnest(ARRAY['key 1', 'token 1', 'key 2', 'token 2']) WITH ORDINALITY AS made (name, n)
    """
    with old.begin() as connection:
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", "store:migrations")
        command.upgrade(config, "0013")
        for statement in rows.split(";"):
            connection.execute(text(statement), {"t": tenant})

    schema.migrate(old)

    with old.connect() as connection:
        tied = "SELECT t.actor, k.actor FROM credentials t JOIN credentials k ON k.id = t.key_id"
        assert connection.exec_driver_sql(tied).all() == [("token 1", "key 1")]


def test_user_without_the_right_to_create_is_told_what_to_grant(database):
    owner, name = database(), f"user_{uuid4().hex}"
    with owner.begin() as connection:
        connection.exec_driver_sql(f"CREATE ROLE {name} LOGIN PASSWORD 'secret'")
        # PostgreSQL 14 gives every user this right.
        connection.exec_driver_sql("REVOKE CREATE ON SCHEMA public FROM PUBLIC")
    url = owner.url.set(username=name, password="secret").render_as_string(hide_password=False)

    done = fanboard("migrate", database_url=url)

    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "needs CREATE" in done.stderr


def test_database_that_turns_read_only_is_an_outage_that_a_new_connection_ends(database):
    turning = database()
    schema.migrate(turning)
    engine.autocommit(turning, lambda db: db.exec_driver_sql("SET default_transaction_read_only = on"))

    assert engine.write(turning, lambda db: db.exec_driver_sql("DELETE FROM boards").rowcount) == 0
