from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

import pytest
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.config import Config
from alembic.migration import MigrationContext

import store.handlers  # noqa: F401  Declares every table.
from fanboard_domain.errors import Conflict
from store.db import engine, schema
from store.db.tables import Base
from tests.groups import at_once
from tests.running import eventually, fanboard

DEFINITIONS = """
    SELECT conname || ' ' || pg_get_constraintdef(oid) FROM pg_constraint
    WHERE connamespace = 'public'::regnamespace AND NOT starts_with(conname, 'fanboard_schema')
    UNION SELECT indexdef FROM pg_indexes WHERE schemaname = 'public' AND tablename <> 'fanboard_schema'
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


def test_unmigrated_database_is_refused_with_the_remedy(database):
    with database().connect() as connection, pytest.raises(Conflict, match="fanboard migrate"):
        schema.require_current(connection)


def test_any_number_of_migrations_may_run_at_once(database):
    shared = database()

    at_once(lambda _: schema.migrate(shared), range(4))

    with shared.connect() as connection:
        assert schema.current_revision(connection) == schema.revisions()[-1]


def test_migration_gives_way_to_a_write_that_takes_its_locks_in_another_order(database):
    running = database()
    with running.begin() as connection:
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", "store:migrations")
        command.upgrade(config, "0002")
    waiting = "SELECT FROM pg_locks JOIN pg_database d ON d.oid = database WHERE datname = current_database()"

    with ThreadPoolExecutor() as pool:
        with running.begin() as write:
            write.exec_driver_sql("SELECT FROM credentials")
            migrating = pool.submit(schema.migrate, running)
            eventually(lambda: write.exec_driver_sql(f"{waiting} AND NOT granted").rowcount)
            write.exec_driver_sql("SELECT FROM boards")
        migrating.result()

    with running.connect() as connection:
        schema.require_current(connection)


def test_user_without_the_right_to_create_is_told_what_to_grant(database):
    owner, name = database(), f"user_{uuid4().hex}"
    with owner.begin() as connection:
        connection.exec_driver_sql(f"CREATE ROLE {name} LOGIN PASSWORD 'secret'")
    url = owner.url.set(username=name, password="secret").render_as_string(hide_password=False)

    done = fanboard("migrate", database_url=url)

    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "needs CREATE" in done.stderr


def test_database_that_turns_read_only_is_an_outage_that_a_new_connection_ends(database):
    turning = database()
    schema.migrate(turning)
    engine.autocommit(turning, lambda db: db.exec_driver_sql("SET default_transaction_read_only = on"))

    assert engine.write(turning, lambda db: db.exec_driver_sql("DELETE FROM boards").rowcount) == 0
