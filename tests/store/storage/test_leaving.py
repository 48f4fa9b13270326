import json
import re

import pytest

from fanboard.client import Client
from fanboard_domain.errors import Unauthorized
from store.storage.ownership import tables
from tests.storage import fill, hold_webhook_messages, operator, places_of, row_counts


def test_every_table_has_an_owner(stack):
    assert row_counts(stack).keys() - {table.name for table in tables()} == {
        "fanboard_schema",
        "fanboard_version",
        "pulse",
    }


def test_tenant_is_exported_whole_and_deleted_whole_and_its_neighbour_is_neither(
    stack, tenant, client, judge, text, tmp_path
):
    hold_webhook_messages(stack, tenant)
    neighbour = stack.new_tenant()
    with Client(stack.url, neighbour.api_key) as other:
        theirs = other.create_session("The neighbour's")
        theirs.record("The neighbour's")
        writer, _ = fill(client, text)
        operator(stack, "tenant", "set-quota", tenant.name, "1GB")
        operator(stack, "erase", "-", "--reason", "Drill", "--tenant", tenant.name, input="not-anywhere-1")
        sizes = json.loads(operator(stack, "tenant", "usage", tenant.name, "--json"))["tables"]
        assert not [table for table, size in sizes.items() if not size], "`fill` must write to every table"

        operator(stack, "tenant", "export", tenant.name, tmp_path / "out.jsonl")
        operator(stack, "tenant", "delete", tenant.name, input="n\n", status=1)
        assert client.whoami().tenant == tenant.name
        operator(stack, "tenant", "delete", tenant.name, "--yes")

        assert [event.data for event in theirs.events()] == [{"content": "The neighbour's"}]
    exported = (tmp_path / "out.jsonl").read_text()
    header, *lines = map(json.loads, exported.splitlines())
    rows = {line["table"]: line["row"] for line in lines}
    assert (header["tenant"], rows["ledger_artifacts"]["text"]) == (tenant.name, f"$ env\nKEY={text}\n")
    assert sizes.keys() - rows.keys() == {
        "note_terms",
        "ledger_search",
        "mutation_replies",
        "requests",
        "ledger_requests",
    }
    assert not re.search("neighbour|summary_api_key", exported)
    assert "digest" not in rows["credentials"]
    assert (tmp_path / "out.jsonl").stat().st_mode & 0o777 == 0o600
    assert [places_of(stack, each) for each in (text, tenant.id, writer.id)] == [set()] * 3
    with pytest.raises(Unauthorized):
        client.whoami()


def test_empty_name_is_not_the_default_tenant(stack):
    assert "no tenant ''" in operator(stack, "tenant", "delete", "", "--yes", status=1)
