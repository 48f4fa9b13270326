import pytest

from verifier.prechecks import check_note

SECRET = "postgresql://app:Xk29sLq0ZpVw@db.example/app"


@pytest.mark.parametrize(
    ("padding", "reason"), [("", "secret"), (" " * 1000, "too_long"), ("./" * 500, "too_long")]
)
def test_no_padding_gets_a_secret_into_a_claims_key(padding, reason):
    assert check_note({"type": "CLAIM", "content": "taking a.py", "key": padding + SECRET}).reason == reason
