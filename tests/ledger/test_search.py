import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sqlalchemy import event

from fanboard_domain.ledger.search import fold, query_grams, text_grams
from tests.ledger.stories import artifact, ref

ALPHABET = "aAb %_\\\n\x00éÉяЯ倉庫🚧ßẞΣςİ"


@settings(derandomize=True, deadline=None, database=None)
@given(*[st.text(ALPHABET, max_size=30)] * 3)
def test_a_text_has_every_gram_of_its_substrings(before, query, after):
    assert query_grams(fold(query), 7) <= text_grams(fold(before + query + after), 7)


def test_case_is_ignored_letter_for_letter(ledger):
    ledger.register("s")
    street = ledger.index("s", "École, Straße, ΟΔΟΣ, Привет")
    for query in ("école", "STRAẞE", "οδος", "οδοσ", "пРИВЕТ"):
        assert ledger.found(query) == [street]
    assert ledger.found("STRASSE") == ledger.found("ecole") == []


def test_only_the_metadata_as_json_and_the_text_are_searched(ledger):
    ledger.register("whose")
    found = ledger.index(
        "whose", "body", metadata={"say": 'a"b', "n": 1.0}, locator="where", nativeId="native"
    )
    assert ledger.found('{"n":1,"say":"a\\"b"}\nbo') == [found]
    assert [ledger.found(query) for query in ('a"b', "where", "native", "note", "whose")] == [[]] * 5


@pytest.fixture
def corpus(ledger):
    """More artifacts than a search reads before it turns to the index."""
    chance = random.Random(1)
    ledger.register("0", "1")
    inputs = [
        artifact(str(n % 2), "".join(chance.choices(ALPHABET, k=40)) + "late" * (n > 550), nativeId=str(n))
        for n in range(600)
    ]
    return [
        each for n in range(0, 600, 20) for each in ledger("indexArtifacts", artifacts=inputs[n : n + 20])
    ]


def test_the_index_finds_exactly_what_a_scan_finds(ledger, corpus):
    chance = random.Random(2)
    pieces = [each["text"][5 : 5 + chance.choice([3, 3, 4, 9, 30])] for each in chance.sample(corpus, 30)]
    for query in ["LATE", "{}\n", "%%", "\\", "absent", *(piece for piece in pieces if piece.strip())]:
        scanned = [each for each in corpus if fold(query) in fold("{}\n" + each["text"])]
        assert ledger.found(query) == [each["id"] for each in scanned], query
        assert ledger.found(query, session=ref("1"), kind="note") == [
            each["id"] for each in scanned if each["session"] == ref("1")
        ]


def test_a_rare_string_in_any_script_is_looked_up_in_the_index(ledger, corpus, ledger_engine):
    plans = []

    def explain(connection, cursor, statement, parameters, context, many):
        if "hits" in statement:
            # A table this small is otherwise cheaper to scan.
            cursor.execute("SET LOCAL enable_seqscan = off")
            plans.append(str(cursor.execute(f"EXPLAIN {statement}", parameters).fetchall()))

    event.listen(ledger_engine, "before_cursor_execute", explain)
    try:
        assert [ledger.found(query) for query in ("qzx", "無此語", "жук", "+-+", "🔥🔥🔥")] == [[]] * 5
    finally:
        event.remove(ledger_engine, "before_cursor_execute", explain)
    assert ["ledger_search_grams_idx" in plan for plan in plans] == [True] * 5
