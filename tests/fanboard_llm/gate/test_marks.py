import pytest

from fanboard_llm.gate.logs import Outcome, outcomes_of, plain_lines
from fanboard_llm.gate.marks import Mark, mark_claim


def marks_on(word, claim, source):
    return next(t.marks for t in mark_claim(claim, plain_lines(source)) if claim[t.start : t.end] == word)


@pytest.mark.parametrize(
    ("source", "claim", "word", "mark"),
    [
        ("2 failed, 7 passed", "7 passed", "7", Mark.SAME_LABEL),
        ("2 failed, 7 passed", "7 failed", "7", Mark.OTHER_NUMBER),
        ("2 failed, 7 passed", "two failures", "two", Mark.SAME_LABEL),
        ("2 failed, 7 passed", "9 tests ran", "9", Mark.NUMBER_DERIVED),
        ("2 failed, 7 passed", "12 tests ran", "12", Mark.NUMBER_MISSING),
        ("UPDATE 3720", "3,720 rows changed", "3,720", Mark.NUMBER_FOUND),
        ("accuracy 0.826", "83% right", "83", Mark.NUMBER_DERIVED),
        ("Python 3.11.7", "on Python 3.11", "3.11", Mark.NUMBER_FOUND),
        ("Python 3.11.7", "on Python 3.12", "3.12", Mark.NUMBER_MISSING),
        ("tests/a.py::test_total_empty PASSED", "test_total passes", "test_total", Mark.NAME_MISSING),
        ("tests/a.py::test_total FAILED", "test_total passes", "test_total", Mark.FAILED),
        ("test huge_input ... ignored", "huge_input passes", "huge_input", Mark.SKIPPED),
        ("KeyError: 'x'", "it raises ValueError", "ValueError", Mark.NAME_MISSING),
        ("commit 09f7e3f882ee584e", "see 09f7e3f", "09f7e3f", Mark.NAME_FOUND),
    ],
)
def test_a_claims_numbers_and_names_are_compared_with_its_source(source, claim, word, mark):
    assert mark in marks_on(word, claim, source)


@pytest.mark.parametrize(
    ("line", "outcomes"),
    [
        ("test result: ok. 4 passed; 0 failed; 0 ignored", {Outcome.PASSED}),
        ("1 failed, 8 passed, 1 skipped", set(Outcome)),
        ("not ok 2 - leap year", {Outcome.FAILED}),
        ("[exit code 2]", {Outcome.FAILED}),
        ("running 0 tests", {Outcome.SKIPPED}),
        ("compiling src/errors.c", set()),
        ("$ pytest --last-failed", set()),
    ],
)
def test_a_line_says_how_a_run_went(line, outcomes):
    assert outcomes_of(line) == outcomes
