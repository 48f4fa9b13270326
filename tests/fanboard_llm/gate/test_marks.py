import pytest

from fanboard_domain.board.notes import NoteType
from fanboard_llm.gate.logs import Log, Outcome, outcomes_of
from fanboard_llm.gate.marks import Mark
from fanboard_llm.gate.signals import signals_of
from fanboard_llm.gate.support import Support
from fanboard_llm.gate.tables import changes_of, columns_of
from fanboard_llm.gate.targets import mark_figures
from fanboard_llm.gate.terms import claimed

RERUN = "$ python load.py\nKeyError: 'sku'\n$ git apply fix.patch\n$ python load.py\n{}"


def marks_on(words, text, marked):
    return {mark for term in marked if text[term.start : term.end] == words for mark in term.marks}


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
        ("GET /api/v1/users/42", "/api/v1/users/42 answers", "api/v1/users", Mark.NAME_FOUND),
        ("GET /api/v1/users/42", "/api/v2/users/42 answers", "api/v2/users", Mark.NAME_MISSING),
        ("/home/dev/shop/src/tax.py:3", "src/tax.py fails", "src/tax.py", Mark.NAME_FOUND),
        ("fault at 0x7ffde0a41c28", "it dies at 0x7ffde0a41c28", "0x7ffde0a41c28", Mark.NAME_FOUND),
        ("lint tax.py", "tax.py's imports are fine", "tax.py's", Mark.NAME_FOUND),
        ("removed db-12d.gz", "db-12d.gz is gone", "d.gz", Mark.NAME_FOUND),
        ("go version go1.20.3", "Go 1.20", "1.20", Mark.NUMBER_FOUND),
        ("loss 3.2e-04", "the loss is 0.00032", "0.00032", Mark.NUMBER_FOUND),
        ("loaded 1,873 rows", "just under 2000 rows", "2000", Mark.NUMBER_DERIVED),
        ("loaded 1,873 rows", "over 2000 rows", "2000", Mark.NUMBER_MISSING),
        ("app.bin 245760", "app.bin has 240 KiB", "240", Mark.NUMBER_DERIVED),
        ("kept 41\ndropped 79", "a third were kept", "third", Mark.SHARE_FITS),
        ("kept 41\ndropped 79", "a fifth were kept", "fifth", Mark.SHARE_MISSING),
        ("a LOW\nb fine\nc LOW\nd fine\ne fine", "two are low", "two", Mark.COUNTS_MATCHES),
        ("lease 180\nhosting 90", "hosting needs 180", "180", Mark.OTHER_LINE),
        ("$ a\nsize 261 kB\n$ b\nsize 214 kB", "the size fell by 47 kB", "47", Mark.DIFFERENCE),
        ("6 de phone\n4 de tablet\n3 ko phone", "de has 10", "10", Mark.FROM_ITS_LINES),
        ("rows 8000\nnulls 2000", "null for 1 in 4", "1 in 4", Mark.RATIO),
        ("a LOW\nb fine\nc LOW\nd fine", "half are low", "half", Mark.SHARE_OF_LINES),
        ("a LOW\nb fine\nc fine", "two are not low", "two", Mark.COUNTS_OTHERS),
        ("a.py:1 E501\na.py:9 E501\nb.py:4 F401", "in two files", "two", Mark.COUNTS_NAMES),
        ("Python 3.1", "on Python 3.10", "3.10", Mark.OTHER_SPELLING),
        ("Python 3.10", "on Python 3.10.", "3.10", Mark.SAME_SPELLING),
        ("drift -4", "the drift is 4", "4", Mark.OTHER_SPELLING),
        ("drift 4", "the drift is -4", "4", Mark.OTHER_SPELLING),
        ("drift -4", "the drift is -4", "4", Mark.SAME_SPELLING),
        ("$ node -v\nv20.11.1", "node is v20.11.1", "v20.11.1", Mark.NAME_FOUND),
        ("p50:12.3 p99:96.7", "p99 is 97 ms", "97", Mark.NUMBER_DERIVED),
        ("id,rows\n7,4512", "about 4500 rows", "4500", Mark.NUMBER_DERIVED),
        ("shop,sold\n1,30\n2,47", "77 were sold", "77", Mark.TOTAL),
        ("loss=3.21e-4", "the loss is about 0.00032", "0.00032", Mark.NUMBER_DERIVED),
        ("HTTP/1.1 404 Not Found", "got HTTP 400", "400", Mark.NUMBER_MISSING),
        ("listening on 8000", "on port 8080", "8080", Mark.NUMBER_MISSING),
        ("version 5.12.1", "it is at v5.12.1", "v5.12.1", Mark.NAME_FOUND),
        ("no /srv/shop/app/.git/index.lock", "a lock in /srv/shop/app/.git", "srv/shop/app", Mark.NAME_FOUND),
        (RERUN.format("loaded 12"), "KeyError is back", "KeyError", Mark.ONLY_BEFORE),
    ],
)
def test_a_claims_numbers_and_names_are_compared_with_its_source(source, claim, word, mark):
    assert mark in marks_on(word, claim, Support(claim, Log(source, claim)).marks())


@pytest.mark.parametrize("gap", [", ", ",", " "])
def test_a_long_line_is_split_between_its_items(gap):
    items = [f"limit_{number}={number},500" for number in range(60)]

    lines = Log(gap.join(items)).lines

    assert max(map(len, lines)) <= 241
    assert all(any(item in line for line in lines) for item in items)


def test_each_claim_has_its_own_lines():
    log = Log("$ ls -s\n12 tax.py\n40 cart.py\n7 vat.py")
    assert list(Support("vat.py is tiny, and tax.py has 12", log).bearing.values()) == [[3], [1]]


@pytest.mark.parametrize(("after", "is_mended"), [("loaded 12", True), ("", True), ("KeyError: 'id'", False)])
def test_a_second_run_is_an_after(after, is_mended):
    signals = signals_of("", 0, [], Log(RERUN.format(after)))
    assert (signals.was_mended, signals.still_fails) == (is_mended, not is_mended)


@pytest.mark.parametrize(
    ("outcome", "evidence", "figure", "mark"),
    [
        ("p95 under 200ms", "got 1.2s", "1.2s", Mark.BREAKS_BOUND),
        ("p95 under 2s", "got 900 ms", "900 ms", Mark.KEEPS_BOUND),
        ("p95 not under 200ms", "got 340", "340", Mark.KEEPS_BOUND),
        ("at least 95% delivered", "170 of 200 arrived", "170 of 200", Mark.BREAKS_BOUND),
        ("p95 under 2s", "1.1s now, was 9s", "9s", Mark.EARLIER),
        ("freezer below -18c", "max was -20.5", "-20.5", Mark.KEEPS_BOUND),
        ("image is small enough", "412 mb, limit is 400 mb", "412 mb", Mark.BREAKS_BOUND),
        ("totals match", "ledger 4,310 eur, bank 4,130 eur", "4,130 eur", Mark.UNDER_LAST),
        ("totals match", "ledger 4,310, bank 4310", "4310", Mark.SAME_AS_LAST),
    ],
)
def test_a_results_figures_are_compared_with_its_target_and_each_other(outcome, evidence, figure, mark):
    said, evidence_at = claimed(NoteType.RESULT, f"outcome={outcome} | evidence={evidence} | risk=none")
    assert mark in marks_on(figure, said, mark_figures(said, evidence_at))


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


def test_rows_of_a_listing_are_ranked_and_have_their_shares_and_their_sum():
    log = Log("$ wc -c dist/*\n 100 app.js\n 300 main.js\n 600 vendor.js\n1000 total")

    def marks(note, word):
        return marks_on(word, note, Support(note, log).marks())

    assert Mark.TOP_ROW in marks("vendor.js is the largest", "vendor.js")
    assert Mark.MIDDLE_ROW in marks("main.js is the largest", "main.js")
    assert Mark.FROM_ITS_LINES in marks("vendor.js is 60% of it", "60%")
    assert Mark.FROM_ITS_LINES not in marks("main.js is 60% of it", "60%")
    assert [[cell.value for cell in column] for column in columns_of(log)] == [[100, 300, 600]]


def test_a_number_of_a_later_run_is_paired_with_what_it_was():
    log = Log("$ pytest\n3 failed, 5 passed\n$ git stash\n$ pytest\n1 failed, 7 passed, 2 skipped")
    assert [(before.value, after.value) for before, after in changes_of(log)] == [(3, 1), (5, 7)]
