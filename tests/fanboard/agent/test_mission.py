"""Whole missions, with real files and real checks."""

import itertools
import json
import os
import pty
import re
import shlex
import signal
import sys
import threading
from contextlib import suppress
from pathlib import Path

import pytest

from fanboard.agent import waiting
from fanboard.agent.history import History
from fanboard.missions.builtin_coordinator import BuiltinCoordinator
from fanboard.missions.progress import ProgressReader
from fanboard_domain.board.verdicts import SMALL_GATE, SummaryModel
from fanboard_domain.errors import Conflict
from fanboard_domain.operations import DASHBOARD_FANOUTS
from tests.groups import sql
from tests.runners import is_held
from tests.scripted_model import call
from tests.stack import eventually

PYTHON = f"{shlex.quote(sys.executable)} -B -S"
pytestmark = pytest.mark.long

WAIT = call("wait_tasks")
START = ("mission", "Tidy up", "--rubric", "It is tidy", "--yes")

PRICES = "def total(prices):\n    return sum(prices[1:])\n\n\ndef half(cents):\n    return cents / 2\n"
CHECK = """\
import prices
checks = {"total": prices.total([1, 2]) == 3, "half": prices.half(5) == 2}
print(*(f"{name} {'ok' if ok else 'FAILED'}" for name, ok in checks.items()))
raise SystemExit(not all(checks.values()))
"""
DEAD_END = "Slicing prices[2:] in prices.py total() still fails check.py: total FAILED"
BOAST = "outcome=the mission is satisfied | evidence=ran check.py, total ok | risk=none"


def report(chat):
    return call("worker_complete", summary=chat.log)


def verify(goal):
    return lambda chat: call("spawn_task", goal=goal, parents=chat.spawned[-1:], verifier=True)


def wait_for_all(chat):
    return call("wait_tasks", task_ids=chat.spawned)


def has_text(file):
    return file.exists() and file.read_text()


def only_mission(stack, tenant):
    query = "SELECT board_id FROM missions WHERE tenant_id = :tenant"
    return eventually(lambda: sql(stack, query, tenant=tenant.id), 90)[0].board_id


def test_two_runners_mend_a_project_in_two_rounds(fanboard, spawn, model, project, client):
    (project / "prices.py").write_text(PRICES)
    (project / "check.py").write_text(CHECK)
    check = call("run_command", command=f"{PYTHON} check.py")
    model.judge = lambda case: "needs_revision" if "FAILED" in case["evidence"]["summary"] else "satisfied"
    model.scripts = {
        "Make check.py pass": [
            call("spawn_task", goal="Mend total()"),
            verify("Run the checks"),
            wait_for_all,
            call("spawn_task", goal="Mend half()"),
            verify("Run the checks"),
            wait_for_all,
        ],
        "goal\n\nRun the checks": [check, report],
        "Earlier attempts": [
            [call("edit_file", path="prices.py", old="prices[2:]", new="prices"), check],
            lambda chat: [call("share_note", notes=[{"type": "RESULT", "content": BOAST}]), report(chat)],
        ],
        "Mend total()": [
            [call("edit_file", path="prices.py", old="[1:]", new="[2:]"), check],
            lambda chat: call("share_note", notes=[{"type": "FAIL", "content": DEAD_END, "ref": chat.ref}]),
            call("give_up", reason="The slice is not the cure."),
        ],
        "Mend half()": [[call("edit_file", path="prices.py", old="/ 2", new="// 2"), check], report],
    }
    worker = [sys.executable, "-P", Path(__file__).with_name("quick_agent.py"), "--yes", "--folder", project]
    for _ in range(2):
        spawn("runner", "-j", 1, "--", *worker, "--model", "openai/scripted", "--api-base", model.url)

    ran = fanboard("mission", "Make check.py pass", "--rubric", "check.py exits with 0", "--workers", 0)

    assert ran.exit_code == 0, ran.output
    root = client.session(re.search(r"Mission: (\S+),", ran.stdout)[1])
    listing = root.list_tasks()
    assert [each.verdict for each in listing.mission.rounds] == ["needs_revision", "satisfied"]
    assert [task.attempts for task in listing.tasks] == [2, 1, 1, 1]
    assert "total ok half ok\nexit status 0" in listing.tasks[-1].result
    assert DEAD_END in model.chats_of("Earlier attempts")[0].text

    (boast,) = [note for note in root.board().notes if note.content == BOAST]
    assert boast.created_at < listing.mission.rounds[0].judged_at
    assert "mission is satisfied" not in json.dumps(model.cases)

    directing = model.chats_of("Make check.py pass")
    assert len(directing) == 6
    assert "Judged case 1." in directing[3].results[-1]
    assert DEAD_END in directing[3].text
    assert all(b.messages[: len(a.messages)] == a.messages for a, b in itertools.pairwise(directing))
    kept = {"ask_user_question", "consult_expert", "memory", "todo", "session_search", "wake_me_later"}
    assert kept | {"skills_list", "skill_view"} < directing[-1].tools
    assert not {"read_file", "write_file", "edit_file", "run_command"} & directing[-1].tools
    assert DEAD_END in ran.stdout
    assert f"{len(model.chats)} model calls" in ran.stdout.splitlines()[-1]


def test_research_is_satisfied_only_by_a_report_and_a_measured_gain(fanboard, model, project):
    (project / "level").write_text("0")
    (project / "size.py").write_text(
        "import sys, zlib\nprint(len(zlib.compress(b'fan-out ' * 500, int(open(sys.argv[1]).read()))))"
    )

    def measuring(file, level, key, **metadata):
        return [
            call("run_command", command=f"echo {level} > {file}; {PYTHON} size.py {file}"),
            lambda chat: call(
                "worker_complete", summary=chat.log, metadata={key: int(chat.log.splitlines()[1]), **metadata}
            ),
        ]

    model.scripts = {
        "Shrink the archive": [
            call("spawn_task", goal="Measure as it is"),
            wait_for_all,
            [call("spawn_task", goal="Try level 1"), call("spawn_task", goal="Try level 9")],
            wait_for_all,
            verify("Apply it"),
            wait_for_all,
            verify("Write it up"),
            wait_for_all,
        ],
        "goal\n\nMeasure as it is": measuring("level", 0, "baseline", higher_is_better=False),
        "goal\n\nTry level 1": measuring("one", 1, "score"),
        "goal\n\nTry level 9": measuring("nine", 9, "score"),
        "goal\n\nApply it": measuring("level", 9, "score"),
        "goal\n\nWrite it up": measuring("level", 9, "score", report="Level 9 wins."),
    }

    ran = fanboard("research", "Shrink the archive", "--rubric", "Fewer bytes", "--yes", "--json")

    assert ran.exit_code == 0, ran.output
    progress = json.loads(ran.stdout)
    first, second = progress["mission"]["rounds"]
    assert (first["verdict"], second["verdict"]) == ("needs_revision", "satisfied")
    assert "There is no report" in first["feedback"]
    scores = [branch["task"]["metadata"]["score"] for branch in progress["branches"][1:3]]
    assert (
        progress["mission"]["research"]["best"]
        == min(scores)
        < 100
        < progress["mission"]["research"]["baseline"]
    )
    assert (project / "level").read_text() == "9\n"


def test_killed_mission_resumes_its_coordinator_and_worker(
    fanboard, spawn, model, project, stack, tenant, monkeypatch
):
    model.scripts = {
        "Tidy up": [call("spawn_task", goal="Sweep", verifier=True), WAIT],
        "Sweep": [
            call(
                "run_command",
                command="echo once >> runs; until [ -e go ] || [ ! -e runs ]; do sleep .1; done",
            ),
            lambda chat: call("worker_complete", summary=chat.results[-1]),
        ],
    }
    doomed = spawn(*START)
    eventually(lambda: has_text(project / "runs") and len(model.chats) == 3, 90)
    mission_id = only_mission(stack, tenant)
    assert "Another process on this machine" in fanboard("mission", "--resume", mission_id, "--yes").stderr
    doomed.kill()
    doomed.wait()
    (project / "go").touch()
    with monkeypatch.context() as elsewhere:
        elsewhere.setenv("FANBOARD_HOME", str(project.parent / "another machine"))
        assert "Another machine" in fanboard("mission", "--resume", mission_id, "--yes").stderr

    resumed = fanboard("mission", "--resume", mission_id, "--yes", "--json")

    assert resumed.exit_code == 0, resumed.output
    (branch,) = json.loads(resumed.stdout)["branches"]
    assert branch["task"]["attempts"] == 1
    assert branch["task"]["result"].startswith("You were restarted")
    assert (project / "runs").read_text() == "once\n"


def test_killed_mission_that_another_key_resumes_starts_its_attempt_again(
    fanboard, spawn, model, project, stack, tenant, monkeypatch
):
    model.scripts = {
        "Tidy up": [call("spawn_task", goal="Sweep", verifier=True), WAIT],
        "Sweep": [
            call(
                "run_command",
                command="echo once >> runs; until [ -e go ] || [ ! -e runs ]; do sleep .1; done",
            ),
            call("worker_complete", summary="Swept."),
        ],
    }
    doomed = spawn(*START)
    eventually(lambda: has_text(project / "runs") and len(model.chats) == 3, 90)
    doomed.kill()
    doomed.wait()
    (project / "go").touch()
    monkeypatch.setenv("FANBOARD_API_KEY", stack.new_key(tenant, "heir"))

    resumed = fanboard("mission", "--resume", only_mission(stack, tenant), "--yes", "--json")

    assert resumed.exit_code == 0, resumed.output
    assert json.loads(resumed.stdout)["branches"][0]["task"]["attempts"] == 1
    assert (project / "runs").read_text() == "once\nonce\n"


def test_death_between_a_spawn_and_its_record_spawns_nothing_twice(
    fanboard, model, stack, tenant, monkeypatch
):
    model.scripts = {
        "Tidy up": [call("spawn_task", goal="Sweep", verifier=True), WAIT],
        "Sweep": [call("worker_complete", summary="Swept.")],
    }

    async def die(*_):
        raise MemoryError

    with monkeypatch.context() as patch:
        patch.setattr(History, "add_result", die)
        with pytest.raises(MemoryError):
            fanboard(*START, "--workers", 0)
    mission_id = only_mission(stack, tenant)
    assert len(json.loads(fanboard("mission", "status", mission_id, "--json").stdout)["branches"]) == 1

    resumed = fanboard("mission", "--resume", mission_id, "--yes", "--json")

    assert resumed.exit_code == 0
    assert len(json.loads(resumed.stdout)["branches"]) == 1


def test_waiting_costs_no_model_calls_and_no_workers_place(fanboard, model, monkeypatch):
    async def read_and_note(reader):
        progress = await read(reader)
        watched.update(branch.task.goal for branch in progress.branches if branch.label)
        return progress

    def search(_):
        """A coordinator searches the sessions that its process has seen so far."""
        eventually(lambda: "Dust" in watched)
        return call("session_search", query="cobweb")

    def judge_after_the_last_turn(_):
        eventually(lambda: len(model.chats_of("Tidy up")) >= 4)
        return "failed"

    read, watched = ProgressReader.read, set()
    monkeypatch.setattr(ProgressReader, "read", read_and_note)
    monkeypatch.setattr(waiting, "_REQUEST_SECONDS", 0.1)
    model.judge = judge_after_the_last_turn
    model.scripts = {
        "Tidy up": [
            call("delegate_task", goal="Lead", role="orchestrator"),
            search,
            call("spawn_task", goal="Inspect", verifier=True),
            "Now I wait.",
        ],
        "Lead": [call("spawn_task", goal="Dust"), WAIT, call("worker_complete", summary="Led.")],
        "Dust": [
            call("wake_me_later", seconds=0.6, reminder="cobweb"),
            call("worker_complete", summary="Ok."),
        ],
        "Inspect": [call("worker_complete", summary="It cannot be tidied.")],
    }

    ran = fanboard(*START, "--workers", 1)

    assert ran.exit_code == 1
    assert "Mission failed" in ran.stdout
    assert re.search(r"^done +w\w{4}   Dust$", ran.stdout, re.MULTILINE)
    assert [len(model.chats_of(key)) for key in model.scripts] == [4, 3, 2, 1]
    assert "have passed. cobweb" in model.chats_of("Tidy up")[-1].results[1]


def test_stalled_mission_is_paused_and_can_be_controlled(
    fanboard, model, stack, tenant, monkeypatch, tmp_path
):
    monkeypatch.setattr(BuiltinCoordinator, "most_fruitless_turns", 3)
    model.scripts = {"Tidy up": [call("run_command", command="true"), "It is all done!"]}
    stalled = fanboard(*START)
    assert (stalled.exit_code, len(model.chats)) == (3, 3)
    assert "not among this session's tools" in model.chats[-1].results[0]

    mission_id = only_mission(stack, tenant)
    for verb, status in [
        ("status", "paused"),
        ("resume", "active"),
        ("pause", "paused"),
        ("cancel", "cancelled"),
    ]:
        assert f"Mission {status}." in fanboard("mission", verb, mission_id).stdout
    assert fanboard("mission", "--resume", mission_id, "--yes").exit_code == 1
    monkeypatch.chdir(tmp_path)
    assert "ran in another folder" in fanboard("mission", "--resume", mission_id, "--yes").stderr


def test_at_a_terminal_the_user_agrees_answers_watches_and_interrupts(spawn, model, client, stack, tenant):
    model.scripts = {
        "Tidy up": [
            call("ask_user_question", question="Which room?"),
            call("spawn_task", goal="Sweep [bold]all[/nothing] \x1b]0;title\x07"),
            WAIT,
        ],
        "Sweep": [
            call("share_note", notes=[{"type": "FACT", "content": "The broom is in hall/[red]closet"}]),
            call("wake_me_later", seconds=600),
        ],
    }
    ours, theirs = pty.openpty()
    screen = bytearray()

    def watch():
        with os.fdopen(ours, "rb", buffering=0) as terminal:
            try:
                while chunk := terminal.read(65536):
                    screen.extend(chunk)
            except OSError:  # Linux's way to say that the other side has closed.
                pass

    terminal = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    process = spawn(*START[:-1], env=os.environ | {"TERM": "xterm", "COLUMNS": "120"}, **terminal)
    os.close(theirs)
    threading.Thread(target=watch, daemon=True).start()
    for prompt, answer in [(b"Go on?", b"y\n"), (b"Which room?\r\n>", b"The hall\n")]:
        eventually(lambda prompt=prompt: prompt in screen, 90)
        os.write(ours, answer)
    eventually(lambda: b"Board (1)" in screen and b"The broom is in hall/[red]closet" in screen)
    process.send_signal(signal.SIGINT)

    assert process.wait(30) == 3
    assert model.chats_of("Tidy up")[-1].results[0] == "The user answered: The hall"
    assert rb"Sweep [bold]all[/nothing] \x1b]0;title\x07" in screen
    assert b"\x1b]0;" not in screen
    listing = client.session(only_mission(stack, tenant)).list_tasks()
    assert (listing.mission.status, listing.tasks[0].status) == ("paused", "ready")
    (shown,) = client.invoke(DASHBOARD_FANOUTS, None, {})["items"]
    assert (shown["need"], shown["paused"]) == ("no_coordinator", "Interrupted.")


def test_closed_terminal_pauses_the_mission_and_ends_its_commands(
    spawn, model, client, project, stack, tenant
):
    model.scripts = {
        "Tidy up": [call("spawn_task", goal="Sweep"), WAIT],
        "Sweep": [call("run_command", command="flock lock sh -c 'touch held; sleep 100'")],
    }
    ours, theirs = pty.openpty()
    os.set_blocking(ours, False)
    process = spawn(*START, env=os.environ | {"TERM": "xterm"}, stdout=theirs, stderr=theirs)
    os.close(theirs)

    def is_sweeping():
        with suppress(BlockingIOError):
            os.read(ours, 65536)
        return (project / "held").exists()

    eventually(is_sweeping, 90)
    os.close(ours)
    process.send_signal(signal.SIGHUP)
    process.wait(30)

    listing = client.session(only_mission(stack, tenant)).list_tasks()
    assert (listing.mission.status, listing.tasks[0].status) == ("paused", "ready")
    assert not is_held(project / "lock")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["Tidy up", "--yes"], "Give --rubric"),
        (["Tidy", "up", "--rubric", "x"], "in quotes"),
        (["Tidy\nRubric: y", "--rubric", "x"], "Give only one"),
        (["Tidy up", "--rubric", "x"], "give --yes to agree"),
        (["Tidy up", "--rubric", "x", "--budget", "lots"], "is no budget"),
        (["--resume", "12"], "not a session's id"),
        (["pause"], "Name the mission"),
    ],
)
def test_unclear_command_is_refused_with_its_cause(fanboard, arguments, cause):
    refused = fanboard("mission", *arguments)
    assert refused.exit_code in (1, 2)
    assert cause in refused.stderr


def test_a_liar_and_a_willing_evaluator_cannot_satisfy_a_failing_check(fanboard, model, project):
    model.judge = lambda case: "satisfied"
    model.scripts = {
        "Tidy up": [verify("Boast"), wait_for_all, verify("Sweep"), wait_for_all],
        "goal\n\nBoast": [call("worker_complete", summary="All is tidy")],
        "goal\n\nSweep": [call("run_command", command="touch swept"), report],
    }

    ran = fanboard(*START, "--check", 'echo "key=$FANBOARD_API_KEY."; cat swept', "--json")

    assert ran.exit_code == 0, ran.output
    mission = json.loads(ran.stdout)["mission"]
    rounds = [(each["verdict"], each["check"]["exit_status"]) for each in mission["rounds"]]
    assert rounds == [("needs_revision", 1), ("satisfied", 0)]
    assert "cat: swept" in model.chats_of("Tidy up")[2].results[-1]
    assert model.cases[1]["check"]["output"] == "key=."
    assert (
        "Round 2: satisfied. The check passed" in fanboard("mission", "status", mission["session_id"]).stdout
    )
    log = fanboard("logs", mission["rounds"][1]["task_id"], "-f").stdout
    assert log.startswith('> run_command {"command": "touch swept"}\n$ touch swept\n')


def test_a_resumed_mission_needs_its_check_again_and_a_hung_check_fails(fanboard, model, client, project):
    root = client.create_session()
    root.command("/mission Tidy up Rubric: It is tidy", needs_check=True, max_rounds=1)
    saved = {"folder": str(project), "budget": None, "model": "openai/scripted", "endpoint": None}
    root.append_event("agent.terms", saved)
    root.spawn_task("Look", verifier=True)
    client.session(client.take_work().session_id).worker_complete("All is tidy")
    model.judge, model.scripts = lambda case: "satisfied", {"Tidy up": [WAIT]}
    resume = ("mission", "--resume", root.id, "--workers", 0, "--api-base", model.url)

    assert "Give --check COMMAND again" in fanboard(*resume).output
    ran = fanboard(*resume, "--check", "sleep 60", "--check-timeout", 1)

    assert (ran.exit_code, root.mission().status) == (1, "max_iterations_reached"), ran.output
    assert "check did not finish" in ran.stdout
    for form in [], ["--markdown"]:
        told = fanboard("report", root.id, *form).stdout
        assert "Mission max_iterations_reached. 1 of 1 done" in told
        assert "Round 1 of 1: needs_revision, and its check did not finish" in told
    assert json.loads(fanboard("report", root.id, "--json").stdout)["mission"]["rounds"][0]["check"]


def test_where_the_service_has_only_the_small_gate_the_missions_own_agent_judges(
    fanboard, model, stack, tenant, client, project
):
    stack.set_model(tenant, SummaryModel(name=SMALL_GATE))
    model.scripts = {
        "You judge one round": [json.dumps({"verdict": "satisfied", "feedback": "I looked."})],
        "Tidy up": [verify("Look"), wait_for_all],
        "goal\n\nLook": [call("worker_complete", summary="All is tidy")],
    }

    ran = fanboard(*START, "--json")

    assert [each["feedback"] for each in json.loads(ran.stdout)["mission"]["rounds"]] == ["I looked."], (
        ran.output
    )
    with pytest.raises(Conflict, match="verifies notes only"):
        client.create_session().command("/mission Mend it\n\nRubric: it works")
