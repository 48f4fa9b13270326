from types import SimpleNamespace

import pytest

from fanboard_domain.board.relevance import naming_a_path, say_the_same
from fanboard_domain.board.terms import terms_of


def note(content):
    return SimpleNamespace(type="FACT", content=content, key=None)


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("invoice rounding", "It rounds all Invoices"),
        ("parse_row", "parseRow drops tabs"),
        ("row", "parse_row drops tabs"),
        ("tax.py", "src/billing/tax.py:40 is slow"),
        ("billing/tax.py", "See src\\billing\\tax.py."),
        ("billing/**", "src/billing/tax.py"),
        ("cafe", "Le café est fermé"),
        ("счёт округление", "Округления в счетах нет"),
        ("舍入", "发票舍入有误"),
        ("請求書", "請求書の丸めが違う"),
        ("반올림", "반올림이 틀렸다"),
        ("गणना", "कर की गणना गलत है"),
    ],
)
def test_every_term_of_a_query_is_found_in_a_text_that_says_it_otherwise(query, text):
    assert frozenset() < terms_of(query) <= terms_of(text)


def test_name_does_not_find_a_longer_one():
    assert terms_of("svc2").isdisjoint(terms_of("svc20 is down"))


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        (
            "billing/tax.py rounds each line, not the total",
            "Each line is rounded in billing/tax.py, not the total",
            True,
        ),
        ("db/pool.py sets the pool size to 10", "The pool size is 10 in db/pool.py", True),
        ("db/pool.py sets the pool size to 10", "db/pool.py sets the pool size to 50", False),
        ("db/pool.py raised the size from 10 to 50", "db/pool.py raised the size from 50 to 10", False),
        ("db/pool.py is thread-safe in the worker", "db/pool.py is not thread-safe in the worker", False),
        (
            "tests/test_tax.py passes with the new rounding",
            "tests/test_tax.py fails with the new rounding",
            False,
        ),
        (
            "billing/tax.py imports the old clock from the shared module",
            "billing/vat.py imports the old clock from the shared module",
            False,
        ),
        ("app/main.py loads settings before logging", "app/main.py loads settings after logging", False),
    ],
)
def test_one_fact_said_twice_is_told_from_two_facts(one, other, same):
    assert say_the_same(note(one), note(other)) == same


@pytest.mark.parametrize(
    ("content", "named"),
    [
        ("billing/tax.py:4 is slow", True),
        ("tax.py is slow", True),
        ("/srv/billing/tax.py", True),
        ("shop/tax.py is slow", False),
        ("The tax is wrong", False),
    ],
)
def test_note_names_a_changed_path_by_any_ending_of_it(content, named):
    assert any(naming_a_path([note(content)], ["billing/tax.py"])) == named
