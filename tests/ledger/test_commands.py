import json

import pytest
from click.testing import CliRunner

from fanboard.cli import main
from tests.ledger.stories import ref, unit


def test_a_unit_shows_its_people_history_and_evidence(cli, ledger):
    ledger.start("orders", "first")
    ledger.register("second")
    ledger("setUnitStatus", id="orders", expectedRevision=1, status="active", reason="Started")
    bookmark = ledger.pin("orders", ledger.index("first", "Totals agree"))
    ledger("handoffLead", id="orders", expectedRevision=2, newLead=ref("second"), bookmarkId=bookmark)

    shown = " ".join(cli("unit", "orders").stdout.split())

    for words in [
        "Status active, at revision 3",
        "Lead kiln:second",
        "contributor kiln:first",
        "planned -> active: Started",
        "handoff kiln:first -> kiln:second",
        "> Totals agree",
    ]:
        assert words in shown
    whole = json.loads(cli("unit", "orders", "--json").stdout)
    assert whole["history"] == ledger.every("getUnitHistory", id="orders")
    assert whole["bookmarks"] == [ledger("getBookmark", id=bookmark)]


def test_units_are_listed_beyond_the_first_page(cli, ledger):
    assert "No units yet" in cli("units").stdout
    created = [ledger.start(f"u{n}", f"s{n}") for n in range(21)]
    assert json.loads(cli("units", "--json").stdout) == created
    assert cli("units").stdout.splitlines()[-1].split() == ["u20", "planned", "1", "kiln:s20", "T"]
    assert cli("units", "--status", "blocked").stdout == "No blocked units.\n"


def test_an_agents_text_drives_no_terminal_and_forges_no_row(cli, ledger):
    text = "x\x1b]0;title\x07\x9b2J\r\nforged\u2028row\u202e"
    ledger.register(text)
    ledger("createUnit", **unit("u", text) | {"title": text, "objective": text})
    ledger.pin("u", ledger.index(text, text))
    for words in (["units"], ["unit", "u"], ["unit", "u", "--json"], ["unit", text]):
        lines = cli(*words).output.split("\n")
        assert any("forged" in line for line in lines)
        assert all(line.isprintable() and not line.startswith("forged") for line in lines)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_arguments_may_come_from_a_file_as_editors_save_it(cli, encoding):
    saved = '{"ref":\r\n{"provider": "é", "sessionId": "s"}}\r\n\r\n'.encode(encoding)
    printed = cli("coordination", "registerSession", "-", "r-1", input=saved).stdout
    assert json.loads(printed)["ref"] == ref("s", "é")


def test_a_refusal_goes_to_standard_error_with_its_code(cli):
    result = cli("coordination", "getUnit", "{'id': 1}")
    assert (result.exit_code, result.stdout) == (1, "")
    assert "not valid JSON" in result.stderr
    assert result.stderr.endswith("(invalid)\n")


def test_a_misspelt_tenant_is_not_created(core, ledger_url):
    result = CliRunner().invoke(
        main, ["units", "--tenant", "typo"], env={"FANBOARD_DATABASE_URL": ledger_url}
    )
    assert "There is no tenant 'typo'" in result.stderr
