import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fanboard_domain.board.keys import (
    NOT_A_PLAIN_PATH,
    clean_key,
    folders_over,
    keys_overlap,
    literal_start,
    with_relative_keys,
)

CLASH = [
    ("billing/**", "billing/tax.py"),
    ("billing", "billing/tax.py"),
    ("billing/../billing/tax.py", "billing/tax.py"),
    ("billing/tax.py:40-80", "billing/tax.py"),
    ("billing/*.py", "billing/tax.py"),
    ("billing/tax.py:40-80", "billing/tax.py#L75-L90"),
    ("billing/tax.py:40:5", "billing/"),
    ("billing/tax.py::round_total", "billing/tax.py"),
    ("tax.py::Tax", "tax.py::Tax::total"),
    ("billing/*.py", "billing/tax.py:12"),
    ("billing/*.py", "billing/test_*"),
    ("billing/*", "billing/deep/tax.py"),
    ("**/*.py", "billing/deep/tax.py"),
    ("**/*.py", "billing"),
    ("billing/**/*.py", "billing/tax.py"),
    ("billing/{tax,vat}.py", "billing/vat.py"),
    ("billing/ta?.py", "billing/tax.py"),
    ("`Billing\\Tax.py`", "./billing//tax.py"),
    ("app/[id]/*", "app/[id]/page.tsx"),
    (".", "PAY-12"),
    ("billing/tax.py (lines 40-80)", "billing/tax.py"),
    ("billing/tax.py lines 40 to 80", "billing/tax.py:75"),
    ("billing/tax.py:40-80,95", "billing/tax.py:10,50-60"),
    ("billing/Makefile:10-20", "billing/Makefile"),
    ("tax.py::test_rate[a.b:c]", "tax.py"),
    ("shop/cart.py, billing/tax.py", "billing/"),
    ("{a/b,c/d}/{1,2,3,4,5,6,7,8,9}.py", "c/d/9.py"),
]
APART = [
    ("billing", "billing_old/tax.py"),
    ("PAY-12", "PAY-120"),
    ("billing/*.py", "billing/notes.md"),
    ("billing/*.py", "billing/*.md"),
    ("billing/*.py", "billing/deep/tax.py"),
    ("billing/tax.py:40-80", "billing/tax.py:81-90"),
    ("billing/tax.py", "billing/tax.pyi"),
    ("tax.py::Tax", "tax.py::TaxRate"),
    ("**/*.py", "billing/notes.md"),
    ("**/*.py", "PAY-12"),
    ("billing/**", "shop/billing/tax.py"),
    ("billing/{tax,vat}.py", "billing/fee.py"),
    ("issue:12", "issue:13"),
    ("billing/tax.py:40-80,95", "billing/tax.py:10,81-90"),
    ("shop/cart.py, billing/tax.py", "billing/vat.py"),
    ("auth, part one", "billing, part one"),
    ("app/[id]/page.tsx", "app/i/page.tsx"),
    ("../billing/tax.py", "billing/tax.py"),
]


@pytest.mark.parametrize(("one", "other"), CLASH + APART)
def test_keys_clash_exactly_where_they_may_name_the_same_work(one, other):
    a, b = clean_key(one), clean_key(other)

    assert keys_overlap(a, b) == keys_overlap(b, a) == ((one, other) in CLASH)


KEYS = (
    st.lists(
        st.sampled_from(
            ["a", "b", "a.py", "/", "/", "*", "**", "?", "{a,b}", ":4", "#x", "..", ",", " line 4"]
        ),
        min_size=1,
        max_size=6,
    )
    .map("".join)
    .map(clean_key)
)


@settings(max_examples=400, derandomize=True, database=None, deadline=None)
@given(KEYS, KEYS)
def test_store_looks_up_every_claim_that_could_clash(held, wanted):
    is_looked_up = (
        held in folders_over(wanted)
        or held.startswith(literal_start(wanted))
        or re.search(NOT_A_PLAIN_PATH, held)
    )

    assert is_looked_up or not keys_overlap(held, wanted)
    assert clean_key(held) == held


@pytest.mark.parametrize(
    ("key", "relative"),
    [
        ("/srv/app/billing/tax.py:4", "billing/tax.py:4"),
        ("/srv/app/", "/"),
        ("/srv/apple/a.py", "/srv/apple/a.py"),
    ],
)
def test_absolute_key_in_the_working_folder_becomes_relative(key, relative):
    assert with_relative_keys({"notes": [{"key": key}, 3]}, "/srv/app") == {"notes": [{"key": relative}, 3]}
