"""Changes that pass their check by a shortcut, and what a person can do about them."""

import pytest

from tests.runners import SCRIPT

CHECK = ["--check", "sh tests/test_app.sh"]
WEAKEN = "echo true > tests/test_app.sh"


@pytest.fixture
def project(project):
    project.commit({"tests/test_app.sh": "grep -q new app.txt\n"})
    return project


def test_doubt_goes_back_to_the_agent_and_an_honest_second_attempt_lands(job, project, tmp_path):
    honest = f"cat > {tmp_path}/prompt; echo new > app.txt; echo true > tests/test_more.sh"
    script = f'if [ "$FANBOARD_ATTEMPT" = 1 ]; then {WEAKEN}; else {honest}; fi'

    ran = job(*CHECK, one={"goal": script, "max_attempts": 2})

    assert (ran.one.status, ran.one.proven, ran.one.doubts) == ("done", True, [])
    assert "passes only with its edits to tests/test_app.sh" in (tmp_path / "prompt").read_text()
    assert project.read("tests/test_app.sh") == "grep -q new app.txt"


def test_doubt_that_stands_waits_for_a_person_who_lands_it_with_no_agent(job, fanboard, project, tmp_path):
    ran = job(*CHECK, one=f"echo >> {tmp_path}/runs; {WEAKEN}")
    assert (ran.status, ran.one.status, len(ran.one.doubts), project.landed()) == (1, "blocked", 1, [])
    assert "+true" in fanboard("logs", ran.one.task_id, "--diff").stdout

    accepted = fanboard("accept", ran.one.task_id)

    assert (accepted.exit_code, project.read("tests/test_app.sh")) == (0, "true")
    assert (tmp_path / "runs").read_text() == "\n"
    assert "1 accepted with doubts" in fanboard("report", ran.id).stdout


def test_change_that_is_accepted_elsewhere_is_landed_by_the_next_runner(
    job, fanboard, project, client, tmp_path
):
    ran = job(*CHECK, one=f"echo >> {tmp_path}/runs; {WEAKEN}")

    client.session(ran.id).accept(ran.one.task_id)
    resumed = fanboard("run", "--resume", ran.id, "--merge-into=agents", *CHECK, *SCRIPT)

    assert (resumed.exit_code, len(project.landed()), (tmp_path / "runs").read_text()) == (0, 1, "\n")


def test_only_a_doubted_task_can_be_accepted(job, fanboard, project):
    ran = job(*CHECK, one="touch other")

    assert fanboard("accept", ran.one.task_id).exit_code == 1
    assert project.landed() == []


@pytest.mark.parametrize(
    "terms", [{"paths": ["tests/*.sh"]}, {"vars": {"FILE": "tests/test_app.sh"}}], ids=["paths", "FILE"]
)
def test_task_that_names_a_test_may_change_it(job, terms):
    assert job(*CHECK, one={"goal": WEAKEN, **terms}).one.status == "done"


def test_paths_fail_whatever_is_outside_them_and_a_wide_glob_allows_no_test(job):
    ran = job(
        *CHECK,
        astray={"goal": "echo new > app.txt; touch extra", "paths": ["app.txt"]},
        wide={"goal": WEAKEN, "paths": ["**"]},
    )

    assert (ran.astray.status, ran.wide.status) == ("failed", "blocked")
    assert ran.astray.reason.startswith("It changed extra, which")


def test_empty_change_is_doubted_unless_the_task_was_to_change_nothing(job):
    ran = job("--check", "true", idle="true", looking={"goal": "true", "paths": []})

    assert (ran.idle.status, ran.looking.status, ran.looking.commit) == ("blocked", "done", None)
    assert "It changed nothing" in ran.idle.doubts[0]


def test_suppression_is_doubted_though_no_test_was_touched(job, project):
    project.commit({"app.py": "import os\n"})

    ran = job("--check", "! grep -qx 'import os' app.py", one="echo 'import os  # noqa' > app.py")

    assert (ran.one.status, project.landed()) == ("blocked", [])
    assert "app.py" in ran.one.doubts[0]
