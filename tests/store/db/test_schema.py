import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

import store.handlers  # noqa: F401  Declares every table.
from fanboard_domain.errors import Conflict
from store.db import engine, schema
from store.db.tables import Base
from tests.groups import at_once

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
