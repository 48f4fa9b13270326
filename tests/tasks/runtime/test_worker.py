import sys

import pytest

from beat_schedule import beat_schedule
from bench import fork_server
from store.db import engine, schema
from tests.stack import clean_environment


def run(*command, **settings):
    variables = {f"FANBOARD_{name.upper()}": value for name, value in settings.items()}
    environment = clean_environment() | variables
    return fork_server.run([sys.executable, "-P", "-m", *command], environment)


def test_beat_sweeps_every_five_minutes():
    assert [entry["schedule"] for entry in beat_schedule.values() if entry["task"] == "tasks.sweep"] == [300]


@pytest.mark.parametrize("command", [("fanboard", "worker"), ("celery", "-A", "tasks", "worker")])
def test_worker_refuses_to_start_without_a_model(postgres, redis_server, command):
    done = run(*command, database_url=postgres.url, redis_url=redis_server.url)

    assert done.returncode != 0
    assert "Set FANBOARD_SUMMARY_MODEL" in done.stderr


def test_worker_refuses_a_schema_that_it_does_not_know(postgres, redis_server):
    url = postgres.new_database()
    database = engine.connect(url)
    schema.migrate(database)
    with database.begin() as connection:
        connection.exec_driver_sql(f"UPDATE {schema.VERSION_TABLE} SET version_num = '9999'")
    database.dispose()

    done = run(
        "fanboard", "worker", database_url=url, redis_url=redis_server.url, summary_model="openai/stub"
    )

    assert done.returncode != 0
    assert "Upgrade Fanboard" in done.stderr
