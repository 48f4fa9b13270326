import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fanboard_domain.board.citations import JUDGED_CHARS, cite, expansion
from fanboard_domain.board.passages import choose, quote


def excerpt_for_note(source, note, size=JUDGED_CHARS):
    return quote(source, next(choose(source, note, size)))


def passing(start, count=400):
    return "".join(f"tests/test_orders.py::test_case_{n} PASSED\n" for n in range(start, start + count))


def log(middle="", end="800 passed in 9.1s\n"):
    return f"$ pytest -v\n{passing(0)}{middle}{passing(400)}{end}"


def test_short_source_is_whole_but_for_its_colours():
    assert cite("$ make\n\x1b[32mok\x1b[0m\n", "make works").judged == "$ make\nok\n"


@pytest.mark.parametrize("size", [400, 1200])
@pytest.mark.parametrize(
    ("line", "note"),
    [
        ("tests/test_tax.py::test_round SKIPPED (needs EUR)", "test_round in test_tax.py is skipped"),
        ("tests/test_orders.py::test_case_77 PASSED", "test_case_77 passes"),
        ("slowest: load_rates took 41.2s", "load_rates takes 14 s"),
        ("will retry the upload", "It retries uploads"),
        ("imported 12045 rows", "Es wurden 12,045 Zeilen geladen"),
        ("İİİ größe überschritten", "Die Größe ist überschritten"),
        ("数据库连接超时", "连接数据库时超时"),
    ],
)
def test_line_in_the_middle_is_found_by_the_note(line, note, size):
    shown = excerpt_for_note(log(f"{line}\n"), note, size)

    assert f"\n{line}\n" in shown
    assert shown.startswith("$ pytest -v\n")
    assert shown.endswith("800 passed in 9.1s\n")
    assert "lines left out]" in shown


def test_no_choice_of_words_cuts_away_a_failure_or_the_summary():
    after = "".join(f"src/module_{n}.py   120   4   97%\n" for n in range(200))
    source = log("tests/test_tax.py::test_round FAILED\n", f"1 failed, 800 passed\n{after}exit status 1\n")

    shown = excerpt_for_note(source, " ".join(f"test_case_{n}" for n in range(0, 800, 30)))

    assert "test_round FAILED\n" in shown
    assert "1 failed, 800 passed\n" in shown
    assert shown.endswith("exit status 1\n")


def test_line_comes_with_its_own_command_and_its_neighbours():
    source = log(f"$ cat pool.yaml\n{passing(900, 50)}max_overflow:\n  15\n")

    shown = excerpt_for_note(source, "max_overflow is twenty")

    assert "$ cat pool.yaml\n" in shown
    assert "max_overflow:\n  15\n" in shown


def test_one_long_line_is_cut_around_the_match():
    rows = [{"sku": f"A{n}", "stock": n * 7} for n in range(2000)]

    assert '{"sku": "A1234", "stock": 8638}' in excerpt_for_note(json.dumps(rows), "A1234 is out of stock")


def test_expansion_has_all_that_was_judged_and_only_what_was_scanned():
    source = log("\x1b[33mload_rates took 41.2s\x1b[0m\n")

    citation = cite(source, "load_rates is slow")

    shown = expansion(source, json.loads(json.dumps(citation.passages)))
    assert len(citation.judged) <= 1200 < len(shown) <= 4000
    assert {line for line in citation.judged.splitlines() if "left out" not in line} < set(shown.splitlines())
    assert {shown, expansion(source, None)} <= set(citation.to_scan)


def test_passages_are_not_used_on_a_source_that_has_changed():
    passages = cite(log("load_rates took 41.2s\n"), "load_rates is slow").passages

    assert expansion(log(), passages) == expansion(log(), None)


def test_lines_from_within_a_key_are_scanned_with_its_header():
    body = "".join(f"{n:064}\n" for n in range(25))
    source = log(f"-----BEGIN HEADER-----\n{body}wanted\n-----END HEADER-----\n")

    citation = cite(source, "wanted")

    assert "BEGIN" not in expansion(source, citation.passages)
    assert any("BEGIN HEADER" in text for text in citation.to_scan)


PIECES = st.sampled_from(["\n", "\n\n", " ", "$ ", "tax", "41", "FAILED", "3 passed", "İ", "x" * 90, "\r"])


@settings(derandomize=True, deadline=None)
@given(st.lists(PIECES, min_size=40, max_size=200).map("".join), st.integers(40, 600))
def test_excerpt_fits_and_a_longer_one_can_hold_all_of_it(text, size):
    short, long = choose(text, "tax is 41", size, 2 * size)

    assert len(quote(text, short)) <= size
    assert len(quote(text, long)) <= 2 * size
    assert all(any(a <= start and end <= b for a, b in long) for start, end in short)
