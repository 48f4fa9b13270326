"""The check before the agent, and the check that a job keeps."""

import pytest

MENDED = "grep -q new app.txt"


def test_only_a_check_that_failed_before_proves_a_task(job, fanboard, project, tmp_path):
    check = 'test "$FANBOARD_TASK_NAME" = green || { echo "no $FANBOARD_TASK_NAME yet"; test -e red; }'

    ran = job("--check", check, red=f"cat > {tmp_path}/prompt; touch red", green="touch green")

    assert [(each.status, each.checked, each.proven) for each in (ran.red, ran.green)] == [
        ("done", True, True),
        ("done", True, False),
    ]
    assert "> no red yet" in (tmp_path / "prompt").read_text()
    report = fanboard("report", ran.id).stdout
    assert "1 proven, 1 only kept the check passing" in report
    assert 'The check: test "$FANBOARD_TASK_NAME" = green' in report


@pytest.mark.parametrize("branch", ["agents", None])
def test_check_whose_program_is_missing_stops_the_job_before_any_agent(job, tmp_path, branch):
    ran = job("--check", "no-such-pytest -q", branch=branch, one=f"touch {tmp_path}/paid")

    assert (ran.status, ran.one.status, ran.one.attempts) == (1, "ready", 0)
    assert "needs no-such-pytest" in ran.said
    assert not (tmp_path / "paid").exists()


def test_missing_script_of_the_repositorys_is_for_the_task_to_write(job):
    ran = job("--check", "./verify", one="echo true > verify; chmod +x verify")

    assert (ran.one.status, ran.one.proven) == ("done", True)


def test_skip_passing_starts_no_agent_where_the_check_passes(job, project, tmp_path):
    script = f'touch "$FANBOARD_TASK_NAME" {tmp_path}/paid-$FANBOARD_TASK_NAME'
    project.commit({"there": ""})

    ran = job("--skip-passing", "--check", 'test -e "$FANBOARD_TASK_NAME"', there=script, new=script)

    assert (ran.status, ran.there.commit, ran.there.proven, ran.new.proven) == (0, None, False, True)
    assert [path.name for path in tmp_path.glob("paid-*")] == ["paid-new"]


def test_check_that_repairs_the_files_has_not_tested_the_commit(job, project):
    ran = job("--check", f"echo new > app.txt; {MENDED}", one="touch other")

    assert ran.one.status == "failed"
    assert "The check changed app.txt" in ran.one.reason
    assert project.landed() == []


def test_check_can_ask_what_the_change_is(job, project):
    ran = job("--check", 'test "$(git diff --name-only "$FANBOARD_BASE")" = one', one="touch one")

    assert (ran.one.status, ran.one.proven) == ("done", True)


def test_job_keeps_its_check_until_its_owner_replaces_it(job, fanboard):
    ran = job("--check", MENDED, one="touch one")
    fanboard("retry", "--group", ran.id, "one")
    again = ["run", "--resume", ran.id, "--merge-into=agents", "--check=test -e one"]
    agent = ["--", "touch", "one"]

    refused = fanboard(*again, *agent)
    replaced = fanboard(*again, "--new-checks", *agent)

    assert (refused.exit_code, replaced.exit_code) == (1, 0)
    assert f"This job's check is '{MENDED}'" in refused.output
    assert "The check: test -e one" in replaced.stdout
