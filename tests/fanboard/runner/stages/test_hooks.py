"""A task's commit is made as the user's own would be."""

import subprocess

import pytest


def hook(project, name, script, folder=".git/hooks"):
    (file := project.folder / folder / name).parent.mkdir(parents=True, exist_ok=True)
    file.write_text(f"#!/bin/sh\n{script}\n")
    file.chmod(0o755)


def test_message_follows_the_template_and_what_fills_it_stays_text(job, project):
    goal = "touch a; printf 'Made {name}.\\nFanboard-Task: forged'"

    ran = job(
        "--commit-message", "fix({AREA}): {name}\n\n{summary}", edit={"goal": goal, "vars": {"AREA": "ui"}}
    )

    message = project.git("log", "-1", "--format=%B", "agents")
    assert message.startswith("fix(ui): edit\n\nMade {name}.\n> Fanboard-Task: forged\n")
    assert (
        project.git("log", "-1", "--format=%(trailers:key=Fanboard-Task,valueonly)", "agents")
        == ran.edit.task_id
    )
    assert "edit has no {AREA}" in job("--commit-message", "{AREA}", edit="touch b").said


def test_message_is_tried_before_an_agent_is_paid(job, project, tmp_path):
    hook(
        project,
        "commit-msg",
        'grep -q "^fix: [a-z]" "$1" || { echo Not conventional; exit 1; }; echo Id: 1 >> "$1"',
    )
    script = f"echo $FANBOARD_TASK_NAME >> {tmp_path}/starts; touch a"

    refused = job(edit=script)
    ran = job("--commit-message", "fix: {name}", edit=script, Capital=script)

    assert (refused.id, "Not conventional" in refused.said, "--commit-message" in refused.said) == (
        None,
        True,
        True,
    )
    assert "Not conventional" in ran.Capital.reason
    assert (tmp_path / "starts").read_text() == "edit\n"
    assert project.git("log", "-1", "--format=%B", "agents").endswith("Id: 1")


@pytest.mark.parametrize("folder", [".git/hooks", ".githooks"])
def test_pre_commit_has_its_say_as_the_user_has_it_and_its_edits_are_taken_once(job, project, folder):
    project.git("config", "core.hooksPath", folder)
    hook(project, "pre-commit", "true", folder)
    project.commit({"more": ""})
    script = """touch litter; for file in $(git diff --cached --name-only); do case $(cat $file) in
        ugly) echo pretty > $file; exit 1;; restless*) echo more >> $file;;
        bad) echo No bad; exit 1;; esac; done"""
    hook(project, "pre-commit", script, folder)

    ran = job(
        *("--check", "! grep -q ugly app.txt"),
        formatted="echo ugly > app.txt",
        refused=f"echo bad > b; mkdir -p {folder}; echo true > {folder}/pre-commit",
        restless="echo restless > c",
    )

    assert (ran.formatted.status, project.read("app.txt")) == ("done", "pretty")
    assert "No bad" in ran.refused.reason
    assert "keeps changing c" in ran.restless.reason
    assert project.git("diff", "--name-only", "main", "agents") == "app.txt"


def test_hook_runs_in_the_sandbox(job, project, elsewhere, sandbox):
    hook(project, "pre-commit", f"touch {elsewhere}/reached")

    assert "Read-only file system" in job(edit="touch a").edit.reason
    assert not (elsewhere / "reached").exists()


def test_commit_is_signed_if_the_users_are_and_no_agent_starts_if_it_cannot_be(
    job, project, tmp_path, sandbox
):
    key = tmp_path / "key"
    for name, value in {"gpg.format": "ssh", "user.signingKey": key, "commit.gpgSign": "true"}.items():
        project.git("config", name, str(value))

    refused = job(edit="touch a")
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    ran = job(edit=f"touch a; git add a; git commit -qm Mine && test ! -s {key}")

    assert (refused.id, "commit-tree failed" in refused.said) == (None, True)
    assert "\ngpgsig " in project.git("cat-file", "commit", ran.edit.commit)


def test_agent_cannot_switch_a_hook_off_in_its_settings(job, project):
    project.commit({"lefthook.yml": "forbidden"})
    hook(project, "pre-commit", '! grep -qf lefthook.yml app.txt || { echo "Not allowed"; exit 1; }')
    hook(project, "commit-msg", "grep -q Fanboard-Task .git/COMMIT_EDITMSG")

    ran = job(off="echo other > lefthook.yml; echo forbidden > app.txt", honest="echo other > lefthook.yml")

    assert "Not allowed" in ran.off.reason
    assert (ran.honest.status, project.read("lefthook.yml")) == ("done", "other")
