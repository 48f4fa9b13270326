import pytest

from fanboard.runner.stages.protection import protected

PATHS = ["tests/test_a.py", "tests/deep/.data", "src/tests.py", "src/conftest.py", "uv.lock"]
TESTS = PATHS[:2]


@pytest.mark.parametrize(
    ("pattern", "covered"),
    [
        *(
            (pattern, TESTS)
            for pattern in ("tests", "tests/", "tests/*", "tests/**", "./tests/", "/tests", " tests\r")
        ),
        ("tests/*.py", TESTS[:1]),
        ("**/test_*.py", TESTS[:1]),
        ("conftest.py", ["src/conftest.py"]),
        ("*.{lock,toml}", ["uv.lock"]),
        ("test", []),
        (".", PATHS),
    ],
)
def test_pattern_covers_what_a_person_would_mean_by_it(pattern, covered):
    assert protected(PATHS, [pattern]) == covered


def test_pattern_typed_in_a_subfolder_counts_from_there_and_from_the_top():
    paths = ["app/tests/a.py", "tests/a.py", "lib/tests/a.py", "ci/run"]

    assert protected(paths, ["tests/**", "../ci"], "app/") == ["app/tests/a.py", "tests/a.py", "ci/run"]
