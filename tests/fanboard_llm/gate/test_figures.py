from decimal import Decimal

import pytest

from fanboard_llm.gate.figures import is_rounded_from


@pytest.mark.parametrize(
    ("known", "stated", "agrees"),
    [
        ("12388", "12,388", True),
        ("1234.5", "1.234,5", True),
        ("0.8137", "81", True),
        ("41280000", "41.3", True),
        ("640", "200", False),
        ("0.8137", "0.82", False),
        pytest.param("9" * 4000, "7", False, id="very long"),
    ],
)
def test_a_figure_may_be_respelled_or_rounded_but_not_changed(known, stated, agrees):
    assert is_rounded_from(stated, [Decimal(known)]) is agrees
