import pytest

from verifier.local.details import lacks_details


@pytest.mark.parametrize(
    ("source", "claim"),
    [
        ("12 passed in 0.4s", "12 passed, 0 failed"),
        ("12388 rows", "12,388 rows"),
        ("1234.5", "Summe 1.234,5"),
        ("accuracy 0.8137", "81% right"),
        ("41280000 boardings", "41.3M boardings"),
        ('openjdk version "21.0.3"', "JDK 21"),
        ("nothing", "utf8 in s3_sync.py doesn't work, it's broken"),
        ("ERROR: No space\nleft on device", "died with 'no space left on device'"),
    ],
)
def test_another_spelling_or_a_rounding_is_not_a_lack(source, claim):
    assert not lacks_details(source, claim)


@pytest.mark.parametrize(
    ("source", "claim"),
    [
        ("2 failed, 10 passed", "12 passed"),
        ("p95 = 640ms", "p95 is 200ms"),
        ("accuracy 0.8137", "accuracy 0.82"),
        ("Unexpected EOF in archive", "died with 'No space left on device'"),
    ],
)
def test_a_figure_or_quotation_that_the_source_does_not_have_is_found(source, claim):
    assert lacks_details(source, claim)


def test_a_source_of_very_long_numbers_is_read():
    assert lacks_details("9" * 4000, "7 rows")
