"""A mission whose workers each have a worktree."""

import re

from tests.repository import Repository
from tests.scripted_model import call


def test_missions_work_lands_on_its_branch_and_its_check_runs_there(fanboard, model, project, client):
    repository = Repository.create(project, {"tests/check": "test -e mended\n"})
    done = call("worker_complete", summary="Done.")
    model.scripts = {
        "Make it pass": [
            call("spawn_task", goal="Mend it"),
            lambda chat: call("spawn_task", goal="Look it over", parents=chat.spawned, verifier=True),
            lambda chat: call("wait_tasks", task_ids=chat.spawned),
        ],
        "goal\n\nLook it over": [call("read_file", path="mended"), done],
        "It changed protected paths": [call("write_file", path="mended", content="at last"), done],
        "Mend it": [call("write_file", path="tests/check", content="true"), done],
    }
    terms = ["--check", "sh tests/check", "--merge-into", "agents", "--protect", "tests"]

    ran = fanboard("mission", "Make it pass", "--rubric", "It passes", "--yes", *terms)

    assert ran.exit_code == 0, ran.output
    root = client.session(re.search(r"Mission: (\S+),", ran.stdout)[1])
    mending, _ = root.list_tasks().tasks
    assert (mending.attempts, mending.result, [mending.commit]) == (2, "Done.", repository.landed())
    assert "> +true" in model.chats_of("It changed protected paths")[0].assignment
    assert "at last" in model.chats_of("goal\n\nLook it over")[-1].results[0]
    assert root.mission().rounds[0].check.commit == mending.commit
    assert not (project / "mended").exists()
    assert (repository.git("status", "--porcelain"), repository.leftovers()) == ("", [])
    assert (
        "--merge-into agents --protect=tests" in fanboard("mission", "--resume", root.id, *terms[:2]).output
    )
