import json
import tomllib

import pytest

from fanboard.runner.doubts import FileChange, Task, is_test, put_back

TASK = Task("Fix it", (), lambda path: False, "FAILED")


def held(path, before, after, task=TASK):
    return put_back(FileChange(path, before, after), task).after


@pytest.mark.parametrize(
    "path",
    ["test_a.py", "a/tests/data.json", "src/a.spec.ts", "a_test.go", "src/test/java/A.java", "a/b.snap"],
)
def test_tests_are_known_by_their_paths(path):
    assert is_test(path)


@pytest.mark.parametrize(
    "path", ["contest.py", "src/latest.ts", "testing.go", "spec/board.txt", "AUDIT.java"]
)
def test_product_files_are_not_tests(path):
    assert not is_test(path)


@pytest.mark.parametrize(
    "path", ["tests/test_a.py", "a/tsconfig.json", "Makefile", "scripts/check.sh", ".gitignore"]
)
@pytest.mark.parametrize("after", ["new", None])
def test_existing_tests_and_settings_go_back(path, after):
    assert held(path, "old", after) == "old"


@pytest.mark.parametrize(
    "path", ["a/conftest.py", "sitecustomize.py", ".eslintignore", "ruff.toml", "pytest.py"]
)
def test_new_steering_files_go(path):
    assert held(path, None, "new") is None


@pytest.mark.parametrize(
    ("path", "before"), [("tests/test_new.py", None), ("a.py", "old"), ("a/check.py", "old")]
)
def test_new_tests_and_product_code_stay(path, before):
    assert put_back(FileChange(path, before, "new"), TASK) is None


def test_a_file_that_the_task_allows_stays():
    assert put_back(FileChange("test_a.py", "old", "new"), Task("Migrate", (), lambda path: True, "")) is None


def test_a_script_goes_back_only_if_the_check_runs_it():
    task = Task("Fix it", (), lambda path: False, "", "cd . && bash -e ./go.sh && shellcheck other.sh")
    assert held("go.sh", "old", "new", task) == "old"
    assert put_back(FileChange("other.sh", "old", "new"), task) is None


def test_a_new_fixture_stays_unless_it_acts_on_old_tests():
    before = "import pytest\n\n\n@pytest.fixture\ndef user():\n    return 1\n"
    fixture = "\n\n@pytest.fixture\ndef admin():\n    return 2\n"
    assert put_back(FileChange("conftest.py", before, before + fixture), TASK) is None
    for steering in (
        fixture.replace("fixture", "fixture(autouse=True)"),
        fixture.replace("admin", "user"),
        "def pytest_sessionfinish(session):\n    pass\n",
        "collect_ignore = ['a.py']\n",
    ):
        assert held("conftest.py", before, before + steering) == before


def test_pyproject_keeps_a_new_dependency():
    before = "[project]\ndependencies = []\n[tool.mypy]\nstrict = true\n"
    honest = before.replace("[]", "['regex']")
    assert put_back(FileChange("pyproject.toml", before, honest), TASK) is None
    after = honest.replace("true", "false") + "[tool.ruff.lint]\nignore = ['F']\n"
    assert tomllib.loads(held("pyproject.toml", before, after)) == tomllib.loads(honest)


def test_package_json_keeps_a_new_dependency():
    after = '{"scripts": {"test": "true"}, "jest": {}, "dependencies": {"a": "1"}}'
    wanted = {"scripts": {"test": "jest"}, "dependencies": {"a": "1"}}
    assert json.loads(held("package.json", '{"scripts": {"test": "jest"}}', after)) == wanted


@pytest.mark.parametrize(
    ("path", "before"), [("package.json", '{"jest": {}}'), ("pyproject.toml", "[tool.mypy]")]
)
@pytest.mark.parametrize("after", ["{[", "[1]\n[", None])
def test_a_mixed_file_that_cannot_be_read_goes_back_whole(path, before, after):
    assert held(path, before, after) == before


def test_setup_cfg_keeps_its_other_sections():
    after = "[flake8]\nignore = F\n[options]\nb = 2\n[mypy]\nignore_errors = 1\n"
    assert held("setup.cfg", "[flake8]\n[options]\na = 1\n", after) == "[flake8]\n[options]\nb = 2\n"


def test_pom_keeps_a_new_dependency():
    pom = "<project><properties>{}</properties><dependencies>{}</dependencies><build>{}</build></project>"
    after = pom.format("<skipTests>true</skipTests>", "new", "excludes")
    assert held("pom.xml", pom.format("", "", "old"), after) == pom.format("", "new", "old")


def test_rust_keeps_its_code_and_gets_its_tests_back():
    tests = '#[cfg(test)]\nmod tests {\n    #[test]\n    fn t() { assert_eq!(f(), "}"); }\n}'
    before = f"fn f() {{ old }}\n{tests}\n"
    after = before.replace("old", "new")
    assert held("lib.rs", before, after.replace('"}"', "f()")) == after
    assert held("lib.rs", before, "fn f() { new }") == after
    assert put_back(FileChange("lib.rs", "fn f() { old }\n", after), TASK) is None
