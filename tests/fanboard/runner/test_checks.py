"""A runner's check, its time limits, and waiting that uses no attempt."""

import itertools
import json
import sys
from pathlib import Path

from fanboard.runner.log import MAX_LOG_CHARS
from fanboard_domain.operations import GET_ATTEMPT
from tests.groups import sql
from tests.runners import SCRIPT, settled, stopped, task, until
from tests.running import environment, eventually
from tests.work import told

SAY_DONE = (
    'curl -fsS -H "Authorization: Bearer $FANBOARD_TOKEN" -d \'{"summary": "All tests pass."}\' '
    '"$FANBOARD_URL/v1/sessions/$FANBOARD_SESSION/tools/worker_complete" >/dev/null; '
)
CHECK = 'test -e "$FANBOARD_TASK" || { echo "AssertionError: tax.py still rounds each line"; exit 1; }'
MEND = 'touch "$FANBOARD_TASK"; '


def amend(stack, queued, **columns):
    for name, value in columns.items():
        sql(stack, f"UPDATE subtasks SET {name} = :value WHERE id = :id", value=value, id=queued.task_id)


def test_only_work_that_passes_the_check_is_done_whatever_the_agent_says(start, client, root):
    scripts = {
        "honest": MEND + SAY_DONE,
        "liar": SAY_DONE,
        "gave up with 0": "echo I could not migrate this",
        "wrapper failed": MEND + SAY_DONE + "exit 1",
    }
    queued = {name: root.spawn_task(script, max_attempts=1) for name, script in scripts.items()}

    start("-j4", "--check", CHECK, *SCRIPT)

    tasks = {name: settled(root, each) for name, each in queued.items()}
    assert [name for name, each in tasks.items() if each.status == "done"] == ["honest"]
    assert (tasks["honest"].checked, tasks["honest"].result) == (True, "All tests pass.")
    (evidence,) = told(client.session(tasks["honest"].session_id), "task.check")
    assert (evidence["command"], evidence["exit_status"]) == (CHECK, 0)
    assert "still rounds each line" in tasks["liar"].reason


def test_failed_check_reaches_the_next_prompt_and_the_board_with_its_log(start, root, tmp_path):
    queued = root.spawn_task("cat > prompt", max_attempts=2)

    start("--check", CHECK, *SCRIPT)

    assert (settled(root, queued).status, task(root, queued).attempts) == ("failed", 2)
    assert "> AssertionError: tax.py still rounds each line" in (tmp_path / "prompt").read_text()
    (note,) = root.board().notes
    assert (note.type, note.grounded) == ("FAIL", True)
    assert note.content.endswith("failed with: AssertionError: tax.py still rounds each line")
    assert f"$ {CHECK}" in root.expand_note(note.id).detail


def test_hung_program_and_hung_check_lose_their_slot_at_the_time_limit(start, stack, root):
    hung, slow_check, patient = (
        root.spawn_task(script, max_attempts=1) for script in ("echo so far; sleep 300", MEND, "sleep 6.5")
    )
    amend(stack, patient, timeout_seconds=60)

    start("-j3", "--timeout", "6", "--check", 'test ! -e "$FANBOARD_TASK" || sleep 300', *SCRIPT)

    assert (
        settled(root, hung).reason
        == "The program was stopped at its time limit, 6 s.\nStandard output:\nso far"
    )
    assert settled(root, slow_check).reason.endswith("The check was stopped at its time limit, 6 s.")
    assert settled(root, patient).status == "done"


def test_exit_75_waits_longer_each_time_slows_the_runner_and_uses_no_attempt(start, root, tmp_path):
    now = f"{sys.executable} -Sc 'import time; print(time.time())'"
    limited = f"{now} >> starts; [ $(wc -l < starts) -gt 3 ] || exit 75"
    queued = [root.spawn_task(limited, max_attempts=1) for _ in range(3)]

    runner = start("--backoff", "0.2", "--max-quick-failures", "2", *SCRIPT)

    assert [(each.status, each.attempts) for each in (settled(root, each) for each in queued)] == [
        ("done", 1)
    ] * 3
    gaps = [b - a for a, b in itertools.pairwise(map(float, (tmp_path / "starts").read_text().split()))]
    assert all(gap >= least for gap, least in zip(gaps, (0.2, 0.4, 0.8), strict=False))
    assert "Slowed down: no new attempt for 1 s." in stopped(runner)


def test_real_agents_quota_message_postpones_and_its_bill_is_kept(start, client, root):
    outputs = Path(__file__).parent / "agents/outputs"
    limited = f"mkdir once 2>/dev/null && {{ cat {outputs}/claude-429-text.out; exit 1; }}"
    queued = root.spawn_task(f"{limited}; cat {outputs}/claude-ok-json.out", max_attempts=1)

    start(*SCRIPT)

    done, answer = settled(root, queued), json.loads((outputs / "claude-ok-json.out").read_text())
    assert (done.status, done.attempts, done.result) == ("done", 1, answer["result"])
    assert "429" in told(root, "task.postponed")[0]["reason"]
    assert client.invoke(GET_ATTEMPT, done.session_id, {})["usage"]["cost"] == answer["total_cost_usd"] > 0


def test_task_that_is_always_postponed_fails_at_the_limit_of_waiting(start, root):
    queued = root.spawn_task("echo Over quota; exit 75")

    start("--backoff", "0.1", "--max-wait", "0.3", *SCRIPT)

    assert settled(root, queued).status == "failed"
    assert task(root, queued).reason.endswith(
        "past the limit. The program exited with status 75.\nStandard output:\nOver quota"
    )


def test_idle_runner_stays_for_a_retry_that_is_backing_off(start, root):
    queued = root.spawn_task('[ "$FANBOARD_ATTEMPT" = 2 ]')

    runner = start("--backoff", "3", "--until-idle", *SCRIPT)

    assert runner.wait() == 0
    assert task(root, queued).status == "done"


def test_check_that_cannot_be_run_stops_the_runner_before_it_has_failed_a_task(start, root):
    for _ in range(4):
        root.spawn_task("true")

    runner = start("--check", "no-such-pytest", *SCRIPT)

    assert runner.wait() == 1
    assert "no-such-pytest" in runner.stdout.read().splitlines()[-1]
    assert sum(each.attempts for each in root.list_tasks().tasks) == 0


def test_vars_are_only_variables_and_replace_none(start, stack, tenant, root, tmp_path):
    given = [{"MODULE": "$(touch pwned); x"}, {"MINE": "theirs"}, {"BASH_ENV": "evil.sh"}]
    plain, clash, steering = queued = [root.spawn_task('echo "$MODULE"', max_attempts=1) for _ in given]
    for each, variables in zip(queued, given, strict=True):
        amend(stack, each, vars=json.dumps(variables))
    env = environment(url=stack.url, api_key=tenant.api_key) | {"MINE": "kept", "CLAUDECODE": "1"}

    start("--max-quick-failures", "0", "--check", "env > seen", *SCRIPT, env=env)

    assert settled(root, plain).result == "$(touch pwned); x"
    seen = (tmp_path / "seen").read_text()
    assert "MODULE=$(touch pwned); x" in seen
    assert not any(secret in seen for secret in ("fbs_", "fbk_", "CLAUDECODE"))
    assert not (tmp_path / "pwned").exists()
    assert "variable MINE of its own" in settled(root, clash).reason
    assert "BASH_ENV can steer" in settled(root, steering).reason


def test_placeholder_is_filled_in_as_an_options_value_but_never_inside_a_script(start, root):
    queued = root.spawn_task("Mend the parser.")

    start("sh", "-c", 'cat; echo "$1" | head -3; echo "$2"', "sh", "--prompt={prompt}", "P={prompt}")

    assert settled(root, queued).result == "--prompt=# Your goal\n\nMend the parser.\nP={prompt}"


def test_output_reaches_the_service_as_it_comes_and_a_flood_keeps_both_ends(start, client, root, tmp_path):
    queued = root.spawn_task(f"echo first $FANBOARD_TOKEN; {until('go')} seq 300000; echo last")
    start(*SCRIPT)
    session = client.session(eventually(lambda: task(root, queued).session_id))

    assert eventually(lambda: told(session, "task.log")) == [{"content": "first [secret]\n"}]
    (tmp_path / "go").touch()

    assert settled(root, queued).status == "done"
    log = "".join(piece["content"] for piece in told(session, "task.log"))
    assert log.startswith("first [secret]\n1\n2\n")
    assert log.endswith("300000\nlast\n")
    assert "characters left out" in log[MAX_LOG_CHARS - 100 : MAX_LOG_CHARS + 100]
