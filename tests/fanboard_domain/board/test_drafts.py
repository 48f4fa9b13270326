import pytest

from fanboard_domain.board.drafts import read_draft

CLEAN = "outcome=fixed | evidence=ran `pytest | tail -1`: 3 passed | risk=none"


@pytest.mark.parametrize(
    "typed",
    [
        CLEAN,
        "Outcome = fixed|EVIDENCE =ran `pytest | tail -1`: 3 passed |\n  Risk= none",
        "risk=none | outcome=fixed | evidence=ran `pytest | tail -1`:\t3 passed",
        "outcome=fixed\r\nevidence=ran `pytest | tail -1`:\r\n  3 passed\r\nrisk=none\r\n",
        "- **Outcome:** fixed\n- **Evidence:** ran `pytest | tail -1`: 3 passed\n- **Risks:** none",
        "RESULT: Outcome: fixed. Evidence: ran `pytest | tail -1`: \x1b[32m3 passed\x1b[0m; risk - none",
        '{"outcome": "fixed", "evidence": "ran `pytest | tail -1`: 3 passed", "risk": "none"}',
    ],
)
def test_loosely_typed_result_reads_as_the_clean_one(typed):
    assert read_draft({"type": " result", "content": typed}).content == CLEAN


@pytest.mark.parametrize(
    "typed",
    [
        "outcome=fixed | evidence=3 passed",
        "outcome=fixed | evidence= | risk=none",
        "outcome=a | outcome=b | evidence=c | risk=d",
        "so | outcome=a | evidence=b | risk=c",
    ],
)
def test_result_needs_each_field_once(typed):
    assert read_draft({"type": "RESULT", "content": typed}).reason == "result_form"


def test_fields_name_within_a_field_is_text():
    typed = "outcome=report fixed | evidence=it prints outcome: ok, risk=low | risk=none"

    assert read_draft({"type": "RESULT", "content": typed}).content == typed
    assert read_draft({"type": "RESULT", "content": typed.replace(" | ", "\n")}).content == typed


@pytest.mark.parametrize("typed", ["a lone \x1b", '{"outcome": "\\u0000", "evidence": "b", "risk": "c"}'])
def test_control_character_that_is_no_colour_is_refused(typed):
    assert read_draft({"type": "RESULT", "content": typed}).reason == "invalid_text"


@pytest.mark.parametrize("character", ["x", "語", "🙂"])
def test_caps_count_characters(character):
    assert read_draft({"type": "FACT", "content": character * 200}).content == character * 200
    assert "201 characters" in read_draft({"type": "FACT", "content": character * 201}).message


def test_duplicates_differ_only_in_case_spacing_and_composition():
    texts = ["Straße caf\u00e9", " STRASSE\n cafe\u0301", "Strasse cafe"]

    first, twin, other = (read_draft({"type": "FACT", "content": text}).digest for text in texts)

    assert first == twin != other
