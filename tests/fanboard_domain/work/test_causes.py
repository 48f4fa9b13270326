import re
from pathlib import Path

import pytest

from fanboard_domain.work.causes import (
    Place,
    as_typed,
    cause_of,
    example_in,
    trouble_lines,
    troubles_in,
    troubles_of_command,
)

OUTPUTS = Path(__file__).parent / "outputs"
CAUSES = {
    "pytest": ("assert N == N", "ModuleNotFoundError: No module named 'yamlx'"),
    "mypy": (
        "Function is missing a type annotation [no-untyped-def]",
        'Incompatible return value type (got "…", expected "…") [return-value]',
    ),
    "ruff": ("F401 `…` imported but unused", "F821 Undefined name `…`"),
    "tsc": (
        "TS7006: Parameter '…' implicitly has an '…' type.",
        "TS2322: Type '…' is not assignable to type '…'.",
    ),
    "eslint": (
        "'…' is assigned a value but never used no-unused-vars",
        "Unexpected var, use let or const instead no-var",
    ),
    "mocha": (
        "AssertionError [ERR_ASSERTION]: Expected values to be strictly equal:",
        "TypeError: Cannot read properties of undefined (reading 'send')",
    ),
    "node": (
        "Expected values to be strictly equal:",
        "\"Cannot read properties of undefined (reading 'send')\"",
    ),
    "cargo-build": ("[E0308]: mismatched types", "[E0425]: cannot find function `…` in this scope"),
    "cargo-test": ("assertion `left == right` failed", "called `Option::unwrap()` on a `None` value"),
    "javac": ("cannot find symbol", "incompatible types: String cannot be converted to int"),
}


def failed(output, command="make check"):
    return f"The check exited with status 1.\n{as_typed(command)}\n{output}"


def printed(tool, case):
    return (OUTPUTS / f"{tool}.{case}.txt").read_text(encoding="utf-8")


@pytest.mark.parametrize("tool", CAUSES)
def test_one_fault_in_two_files_is_one_cause_and_another_fault_is_another(tool):
    first, same, other = (cause_of(failed(printed(tool, case))) for case in ("first", "same", "other"))

    assert (first.text, other.text) == CAUSES[tool]
    assert first == same
    assert first.id != other.id
    assert re.fullmatch("[0-9a-f]{8}", first.id)


@pytest.mark.parametrize("tool", CAUSES)
def test_count_at_the_end_is_never_the_trouble(tool):
    for line in trouble_lines(printed(tool, "same")):
        assert not re.search(r"\b\d (errors?|failed|failing|problems?|previous)|test failed", line)


@pytest.mark.parametrize(
    ("one", "another"),
    [
        ("Error: cannot open /tmp/x1/a.db", "Error: cannot open data/b.db"),
        ("failed at 2026-01-02T03:04:05.678Z after 12ms", "failed at 2027-11-12T13:14:15Z after 1 min 3 s"),
        ("fatal: bad object 3c67255ab", "fatal: bad object e4f0a11c9"),
        (
            "Error: lost 0b9e2c1a-77aa-4c1d-9e0f-aabbccddeeff",
            "Error: lost fa9e2c1a-1234-4c1d-ae0f-0123456789ab",
        ),
        ("Error: refused req_011CTabcDEFghi9Jk", "Error: refused req_022XYzzzQRSaaa7Lm"),
        ("KeyError: 1\nOSError: 2", "OSError: 3\nOSError: 4\nKeyError: 5"),
        ("E   AssertionError: assert 'a' == 'b'", "E   AssertionError: assert 'c' == 'd'"),
        ("FAILED a.py::test_a - assert 1 == 2", "FAILED b.py::test_b - assert -3 == 4.5"),
        ("\x1b[31mOSError\x1b[0m: full", "OSError: full"),
    ],
)
def test_paths_numbers_times_and_order_make_no_difference(one, another):
    assert cause_of(failed(one, "check one")) == cause_of(failed(another, "check another"))


@pytest.mark.parametrize(
    ("tool", "line", "test"),
    [
        ("pytest", "FAILED tests/test_tax.py::test_tax_total - assert 3 == 40", "total"),
        ("node", "not ok 1 - adds up", "adds"),
        ("mocha", "AssertionError [ERR_ASSERTION]: Expected values to be strictly equal:", "adds"),
        ("cargo-test", "assertion `left == right` failed", "adds"),
    ],
)
def test_bare_assertion_is_one_trouble_only_in_tests_of_one_name(tool, line, test):
    output = printed(tool, "first")
    (first,), (same,), (other,) = (
        troubles_in(output, "tax"),
        troubles_in(output.replace("tax", "cart").replace("40", "7"), "cart"),
        troubles_in(output.replace(test, "rounds"), "tax"),
    )

    assert (first.line, first.id == same.id, first.id == other.id) == (line, True, False)


@pytest.mark.parametrize(
    ("reason", "lines"),
    [
        (failed("", "make ||\necho 'Error: no make'"), []),
        (failed("Found 1 error."), []),
        (failed("\x1b[01m\x1b[Kerror: \x1b[m\x1b[Kno such table"), ["error: no such table"]),
        (failed("--- FAIL: TestVat (0.00s)\nFAIL\nFAIL\tshop\t0.002s\nFAIL"), ["--- FAIL: TestVat (0.00s)"]),
        (
            failed("./a.go:3:2: undefined: vat\nFAIL\tshop [build failed]\nok  \ttax\t0.002s\nFAIL"),
            ["./a.go:3:2: undefined: vat"],
        ),
        ("The check did not finish.\n$ pytest\ntests/test_tax.py ..", []),
        (failed("E   AssertionError: use cents\nE   assert 1.5 == 150"), ["E   AssertionError: use cents"]),
        (
            failed("FAIL: test_no_print (rules.T.test_no_print)\nAssertionError: Lists differ: ['a'] != []"),
            ["FAIL: test_no_print (rules.T.test_no_print)"],
        ),
    ],
)
def test_only_a_line_that_names_a_trouble_is_quoted(reason, lines):
    assert [trouble.line for trouble in troubles_of_command(reason, "tax")] == lines


def test_trouble_has_the_place_that_its_tool_points_to():
    files = {"mypy": "orders.py", "ruff": "orders.py", "eslint": "orders.js", "tsc": "orders.ts"}
    for tool, file in files.items():
        assert troubles_in(printed(tool, "same"), None)[0].place == Place(file, 12)


def test_missing_modules_are_told_apart():
    line = "a.ts(1,1): error TS2307: Cannot find module '{}' or its corresponding type declarations."
    assert cause_of(failed(line.format("express"))) != cause_of(failed(line.format("lodash")))


def test_names_are_blanked_only_as_whole_words_and_never_in_a_rules_own_text():
    assert cause_of(failed("bad syntax in test_tax"), ["tax"]).text == "bad syntax in test_…"
    assert cause_of(failed(printed("mypy", "first")), ["type"]).text == CAUSES["mypy"][0]


@pytest.mark.parametrize(
    ("reason", "text"),
    [
        ("", "No reason was given."),
        (failed(""), "The check exited with status N."),
        ("Which database?", "Which database?"),
        (
            "The set-up exited with status 1.\n$ npm ci\nError: no",
            "The set-up exited with status N. Error: no",
        ),
        (
            "Its change is doubted.\n- It skips `adds` in a.py.\n- More.",
            "Its change is doubted. It skips `…` in …",
        ),
    ],
)
def test_reason_that_is_no_checks_output_keeps_its_first_line(reason, text):
    assert cause_of(reason).text == text


def test_example_is_the_line_as_it_was_printed():
    assert example_in(failed(printed("javac", "first"))) == "src/Tax.java:2: error: cannot find symbol"


@pytest.mark.parametrize("filler", ["a", "1", "'", "a/", " ", "Error: x\n", "a-"])
def test_huge_reason_gives_a_short_cause(filler):
    assert len(cause_of(filler * 500_000 + failed(filler * 500_000)).text) < 700
