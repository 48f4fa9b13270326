import json

import pytest
from click.testing import CliRunner

from fanboard.cli import main


def line(kind, content, admit, **more):
    return json.dumps({"type": kind, "content": content, "admit": admit, **more}, ensure_ascii=False)


LINES = [
    line("FACT", "pool.py opens 8 connections, größer\u2028geht nicht", True),
    line("FACT", "pool.py REJECTME", True),
    line("fact", "things are fine", False),
    line("FAIL", "make REJECTME", False, source="a log"),
    line("RESULT", "not in the form of a result", False),
]
CLEAN = "\n".join(LINES) + "\n"


@pytest.fixture
def run(stub, tmp_path):
    def run(data, *options):
        if data is not None:
            (file := tmp_path / "notes.jsonl").write_bytes(data.encode() if isinstance(data, str) else data)
            options = (str(file), *options)
        env = {"FANBOARD_SUMMARY_MODEL": stub.model.name, "FANBOARD_SUMMARY_API_BASE": stub.model.api_base}
        return CliRunner().invoke(main, ["verifier", "eval", *options], env=env)

    return run


def tally(bad, false_admits, good, false_rejects, no_verdict=0):
    return dict(locals())


@pytest.mark.parametrize(
    "data",
    [CLEAN, CLEAN.strip(), "\ufeff" + CLEAN, CLEAN.replace("\n", "\r\n"), CLEAN + "\n  \n"],
    ids=["clean", "no last line end", "BOM", "CRLF", "blank lines"],
)
def test_mistakes_of_the_whole_gate_are_counted_by_type(run, stub, data):
    (report,) = json.loads(run(data, "--json").stdout)["sets"]

    assert report["by_type"] == {
        "FACT": tally(bad=1, false_admits=1, good=2, false_rejects=1),
        "FAIL": tally(bad=1, false_admits=0, good=0, false_rejects=0),
        "RESULT": tally(bad=1, false_admits=0, good=0, false_rejects=0),
    }
    assert report["total"] == tally(bad=3, false_admits=1, good=2, false_rejects=1)
    assert [(miss["line"], miss["verdict"]) for miss in report["misses"]] == [(2, "vague"), (3, "admit")]
    assert stub.stats.notes == 4


def test_the_table_gives_shares_and_can_list_the_misses(run):
    rows = [" ".join(row.split()) for row in run(CLEAN, "--misses").stdout.splitlines()]

    assert rows[0].startswith("notes.jsonl, judged by openai/stub in ")
    assert "All 1 of 3 (33%) 1 of 2 (50%) 0" in rows
    assert "line 2, FACT, vague: pool.py REJECTME" in rows


def test_the_bundled_sets_are_the_default(run):
    reports = json.loads(run(None, "--json").stdout)["sets"]

    assert {report["file"]: (report["total"]["good"], report["total"]["bad"]) for report in reports} == {
        "open.jsonl": (80, 80),
        "grounded.jsonl": (20, 20),
        "held_out.jsonl": (29, 28),
    }


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        (b"{oops", "Invalid JSON"),
        (b"[" * 5000, "Invalid JSON"),
        (b'{"type": "FACT", "content": "x"}', "admit: Field required"),
        (b'{"type": "FACT", "content": "x", "admit": "maybe"}', "admit: "),
        (b'{"type": "HINT", "content": "x", "admit": true}', "type: "),
        (b'{"type": "FACT", "content": "\xe9", "admit": true}', "this is not UTF-8"),
    ],
    ids=["not JSON", "deep", "no label", "bad label", "bad type", "Latin-1"],
)
def test_a_bad_line_is_named_before_any_call(run, stub, second, cause):
    result = run(LINES[0].encode() + b"\n" + second)

    assert result.exit_code == 1
    assert f"notes.jsonl, line 2: {cause}" in result.stderr
    assert stub.stats.calls == 0


def test_an_empty_or_missing_file_is_an_error(run, tmp_path):
    assert "has no notes" in run("\n").stderr
    assert "No such file" in run(None, str(tmp_path / "absent")).stderr


def test_a_model_that_is_down_is_not_scored(run, stub):
    stub.script.mode = "500"

    result = run(CLEAN)

    assert result.exit_code == 1
    assert "nothing was measured" in result.stderr
