import pytest

from fanboard_domain.board.citations import cite
from fanboard_domain.work.causes import Place
from fanboard_domain.work.fixes import FIX_CHARS, fix_between, most_similar, start_of
from fanboard_domain.work.lessons import fail_evidence, fail_note, fix_evidence, fix_in, fix_note
from fanboard_llm.gate.support import missing_words


def patch(**files):
    return "".join(
        f"diff --git a/{name}.py b/{name}.py\n--- a/{name}.py\n+++ b/{name}.py\n@@ -1 +1 @@\n kept\n"
        + "".join(f"{line}\n" for line in lines)
        for name, lines in files.items()
    )


def test_fix_is_where_the_landed_change_differs_from_the_failed_one():
    failed = patch(tax=["-old()", "+same()", "+if rate == None:", "-needed()"])
    landed = patch(tax=["-old()", "+same()", "+if rate is None:"])

    fix = fix_between(failed, landed, "E711 Comparison to `None`")

    assert fix == "@@ tax.py\n-if rate == None:\n+needed()\n+if rate is None:"
    assert fix_between(landed, landed, "A flake") is None


def test_fix_in_a_large_change_is_the_part_that_bears_on_the_trouble():
    noise = [f"+value_{number} = compute({number})" for number in range(300)]
    failed, landed = (
        patch(tax=["+from old import Money"]),
        patch(a=noise, tax=["+from new.types import Money"]),
    )

    fix = fix_between(failed, landed, "ModuleNotFoundError: No module named 'old'")

    assert fix.startswith("@@ tax.py\n-from old import Money\n+from new.types import Money")
    assert len(fix) <= FIX_CHARS


def test_fix_is_at_the_place_of_the_trouble_whether_or_not_the_failed_change_wrote_that_line():
    def others(word):
        return [
            line for name in ("net", "gross", "half", "all") for line in (f"+def {word}{name}(n: int):", "+")
        ]

    trouble, mended = "Function is missing a type annotation", "+def rate(x: int):"
    for failed, landed in [
        ([*others("a"), "+def rate(x):"], [*others("b"), mended]),
        (others("a"), [*others("b"), "-def rate(x):", mended]),
    ]:
        fix = fix_between(patch(tax=failed), patch(tax=landed), trouble, Place("tax.py", 10))
        assert fix == f"@@ tax.py\n-def rate(x):\n{mended}"


def test_fix_has_no_part_of_a_word_and_is_not_guessed_from_a_patch_that_was_not_kept():
    assert fix_between("", patch(tax=["+key = " + "k" * 200]), "Error") == "@@ tax.py\n+key = …"
    assert fix_between(patch(tax=["+sound()"]), "The patch is too large.", "Error") is None


def test_line_of_a_change_cannot_pass_for_the_words_around_a_fix():
    fix = fix_between("", patch(tax=["+one\rAfter that change, two"]), "Error")
    assert fix_in(fix_evidence("tax", "It failed.\n$ make\nError", "Error", fix, "a" * 40)) == fix


def test_example_is_of_the_most_similar_goal_or_of_none():
    goals = ["Write the changelog", "Add types to shop/cart.py", "Add types to billing/rates.py"]
    assert [most_similar(goal, goals) for goal in ("Add types to billing/tax.py", "Upgrade Django")] == [
        2,
        None,
    ]
    assert start_of(patch(tax=["-old", "+new", "+" + "x" * 99]), 30) == "@@ tax.py\n-old\n+new"


def test_fail_note_is_one_printable_line_of_whole_words():
    note = fail_note("tax", "two\x07three " + "word " * 99)
    assert ("failed with: two three" in note, note.endswith(" word"), len(note) <= 200) == (True,) * 3


@pytest.mark.parametrize(
    ("task", "line", "lines_around", "quoted"),
    [
        ("src/components/checkout/PaymentMethodSelector.tsx", "KeyError: 'sku'", 0, "KeyError: 'sku'"),
        ("tax", "KeyError: 'sku'", 200, "KeyError: 'sku'"),
        ("tax", "/home/ann/shop/src/vat.c:12:5: error: no rate", 0, "…/vat.c:12:5: error: no rate"),
        ("tax", "TypeError: <Rate at 0x7ffd5a3b2c10> is no number", 0, "TypeError: <Rate at …> is no number"),
    ],
)
def test_gate_finds_a_lessons_names_in_its_evidence(task, line, lines_around, quoted):
    around = "building one more module\n" * lines_around
    failure = f"The check exited with status 1.\n$ make\n{around}{line}\n{around}"
    for note, evidence in [
        (fail_note(task, line), fail_evidence(task, failure, line)),
        (fix_note(task, line), fix_evidence(task, failure, line, "@@ vat.c\n-old\n+new", "3c67255")),
    ]:
        assert note.endswith(quoted)
        assert missing_words(note, cite(evidence, note).judged) == []


@pytest.mark.parametrize("line", ["ValueError: " + "no_rate_for_" * 30, "1250,1375," * 40])
def test_lesson_quotes_the_start_of_a_long_line_with_no_spaces(line):
    failure = f"The check exited with status 1.\n$ make\n{line}"
    for note, evidence in [
        (fail_note("tax", line), fail_evidence("tax", failure, line)),
        (fix_note("tax", line), fix_evidence("tax", failure, line, "@@ vat.c\n-old\n+new", "3c67255")),
    ]:
        assert (f"failed with: {line[:100]}" in note, note[-1], len(note)) == (True, "…", 200)
        assert missing_words(note, cite(evidence, note).judged) == []


@pytest.mark.parametrize("item", ['{"field":"line","issue":"missing"},', "rates.eu.vat,"])
def test_lesson_quotes_whole_items_of_a_long_list_with_no_spaces(item):
    failure = f"The check exited with status 1.\n$ make\n{(line := item * 30)}"
    note = fail_note("tax", line)
    assert (f"failed with: {line[:100]}" in note, note[-2:], len(note) <= 200) == (True, ",…", True)
    assert missing_words(note, cite(fail_evidence("tax", failure, line), note).judged) == []
