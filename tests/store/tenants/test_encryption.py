"""Provider keys at rest, from a database of format 1."""

import re

import psycopg
import pytest
from click.testing import CliRunner

from fanboard.cli import main
from fanboard_domain.board.verdicts import SummaryModel
from fanboard_domain.errors import Invalid, Unavailable
from fanboard_domain.settings import Settings
from store.db import engine
from store.tenants import models, tenants, usage
from tests.groups import admitted, form_group
from tests.release import database

FIRST, SECOND = "1" * 48, "2" * 48
RELEASED_KEY = "not-a-real-key"


@pytest.fixture
def released(postgres):
    url = postgres.new_database()
    database.restore(url, (database.formats()[0] / "database.sql").read_text())
    return url


def fanboard(url, keys, *arguments, status=0, input=None):
    environment = {"FANBOARD_DATABASE_URL": url, "FANBOARD_ENCRYPTION_KEY": keys}
    done = CliRunner().invoke(main, arguments, env=environment, input=input)
    assert done.exit_code == status, done.output
    return done.output


def model_of_acme(url, keys):
    settings, pool = Settings.read({"FANBOARD_ENCRYPTION_KEY": keys}), engine.connect(url)
    try:
        return engine.read(
            pool, lambda db: usage.terms_of(db, settings, tenants.find_tenant(db, "acme"))
        ).model
    finally:
        pool.dispose()


def test_released_key_stays_readable_until_it_is_encrypted_and_then_follows_a_rotation(released):
    assert "acme are not encrypted" in fanboard(released, FIRST, "migrate")
    assert RELEASED_KEY in database.dump(released)
    assert "needs FANBOARD_ENCRYPTION_KEY" in fanboard(released, "", "migrate", "--encrypt", status=2)
    before = model_of_acme(released, "")

    fanboard(released, FIRST, "migrate", "--encrypt")
    assert RELEASED_KEY not in database.dump(released)
    assert "does not open the provider keys of acme" in fanboard(released, SECOND, "migrate", "--encrypt")
    assert model_of_acme(released, FIRST) == before

    fanboard(released, f"{SECOND}, {FIRST}", "migrate", "--encrypt")
    assert model_of_acme(released, SECOND).api_key.get_secret_value() == RELEASED_KEY
    for keys, cause in ((FIRST, "not its key"), ("", "not set")):
        with pytest.raises(Unavailable, match=cause):
            model_of_acme(released, keys)


def test_new_key_and_options_are_encrypted_or_refused(released):
    fanboard(released, "", "migrate")
    setting = [
        "tenant",
        "set-model",
        "acme",
        "openai/own",
        "--api-key",
        "-",
        "--options",
        '{"a": "sk-option"}',
    ]
    hook = ["webhook", "add", "http://127.0.0.1/hook", "--tenant", "acme"]
    before = database.dump(released)

    for secret in (setting[:6], [*setting[:4], *setting[6:]], hook):
        assert "FANBOARD_ENCRYPTION_KEY" in fanboard(released, "", *secret, input="sk-own", status=1)
    assert database.dump(released) == before
    fanboard(released, "", *setting[:4])
    fanboard(released, FIRST, *hook)
    assert "Warning" not in fanboard(released, FIRST, *setting, input="sk-own")

    assert not re.search("sk-own|sk-option|whsec_", database.dump(released))
    model = model_of_acme(released, FIRST)
    assert (model.api_key.get_secret_value(), model.options) == ("sk-own", {"a": "sk-option"})


def test_migration_names_a_tenant_whose_only_secret_in_the_clear_is_a_webhooks(released):
    fanboard(released, FIRST, "migrate", "--encrypt")
    fanboard(released, FIRST, "webhook", "add", "http://127.0.0.1/hook", "--tenant", "acme")
    assert "not encrypted" not in fanboard(released, FIRST, "migrate")

    with psycopg.connect(released) as connection:
        connection.execute("UPDATE webhooks SET secret = 'whsec_released'")

    assert "acme are not encrypted" in fanboard(released, FIRST, "migrate")


def test_worker_that_cannot_decrypt_asks_no_model_and_names_the_cause(stack, tenant, client):
    own = SummaryModel(name="openai/own", api_base=f"{stack.model.url}/v1", api_key="sk-own")
    _, worker = form_group(client, 1)
    with stack.engine.begin() as connection:
        models.set_model(
            connection, tenant.id, own, Settings.read({"FANBOARD_ENCRYPTION_KEY": FIRST}).encryption_key
        )
    calls = stack.model.stats()["calls"]

    with pytest.raises(Unavailable, match="FANBOARD_ENCRYPTION_KEY"):
        worker.share("FACT", "a.py is slow")

    assert stack.model.stats()["calls"] == calls
    stack.set_model(tenant, own)
    admitted(worker.share("FACT", "a.py is slow"))


def test_short_key_is_refused_without_being_quoted():
    with pytest.raises(Invalid, match="32 characters") as refusal:
        Settings.read({"FANBOARD_ENCRYPTION_KEY": f"{FIRST},hunter2"})

    assert "hunter2" not in refusal.value.detail
