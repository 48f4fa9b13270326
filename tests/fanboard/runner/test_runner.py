"""Real runner lock, running small real programs."""

import itertools
import json
import signal
import sys
import time
from pathlib import Path

import pytest

from fanboard.client import Client, Conflict
from fanboard.local.commands import FANBOARD
from fanboard_domain.work.agents import Agent
from tests.faults import down
from tests.relay import relay
from tests.runners import is_held, settled, task, until
from tests.running import environment, eventually
from tests.work import lapse_lease

# Holds a lock along with a grandchild that ignores SIGTERM, and waits. A retry succeeds.
LINGER = """
[ -e config ] && { echo second; exit; }
exec 9> lock; flock 9
(trap '' TERM; exec setsid sleep 300) >/dev/null 2>&1 &
echo "$FANBOARD_MCP_CONFIG" > config.tmp; mv config.tmp config; wait
"""

REPORT = """
import json, os, sys
from fanboard.client import Client
config = os.environ["FANBOARD_MCP_CONFIG"]
seen = {"env": dict(os.environ), "stdin": sys.stdin.read(), "argv": sys.argv[1:]}
seen |= {"mcp": json.load(open(config)), "mode": os.stat(config).st_mode & 0o777}
seen["session"] = str(Client().own_session().id)
del os.environ["FANBOARD_TOKEN"]
try:
    Client()
except Exception as error:
    seen["without_token"] = str(error)
json.dump(seen, open("seen.json", "w"))
"""


def lingering(folder):
    eventually((folder / "config").exists)
    return folder / "lock", Path((folder / "config").read_text().strip())


def test_program_gets_its_whole_brief_and_never_the_key(start, stack, tenant, client, root, tmp_path):
    client.define_agent(
        Agent(name="fixer", prompt="You mend parsers.", model="small", tools=["Read", "Bash"])
    )
    parent = root.spawn_task("Find the fault.")
    client.session(client.take_work().session_id).worker_complete("It is in lex.py.\n# Finishing")
    goal = "--help $(touch pwned); {mcp_config} 修理"
    queued = root.spawn_task(goal, context="Mind the tabs.", agent_type="fixer", parents=[parent.task_id])
    first = client.session(client.take_work().session_id)
    first.share("FAIL", "Raising the limit in lex.py still gives RecursionError")
    first.end("failed", "Ran out of ideas.")
    (tmp_path / "connection.json").write_text(json.dumps({"url": stack.url, "api_key": tenant.api_key}))
    secrets = {"database_url": "hidden", "redis_url": "hidden", "summary_api_key": "hidden"}
    env = environment(home=tmp_path, **secrets) | {"COPY": f"Bearer {tenant.api_key}", "MINE": "kept"}

    start("--", sys.executable, "-c", REPORT, "{mcp_config}", "x{prompt}", env=env)

    done = settled(root, queued)
    assert done.status == "done", done.reason
    text = (tmp_path / "seen.json").read_text()
    seen = json.loads(text)
    assert tenant.api_key not in text
    assert "hidden" not in seen["env"].values()
    assert "no credential" in seen["without_token"]
    assert seen["session"] == seen["env"]["FANBOARD_SESSION"] == str(done.session_id)
    wanted = {"FANBOARD_GOAL": goal, "FANBOARD_AGENT_MODEL": "small", "FANBOARD_ATTEMPT": "2", "MINE": "kept"}
    assert wanted.items() <= seen["env"].items()
    assert seen["argv"] == [seen["env"]["FANBOARD_MCP_CONFIG"], "x{prompt}"]
    assert seen["mode"] == 0o600
    assert seen["mcp"]["mcpServers"]["fanboard"] == {
        "type": "http",
        "url": f"{stack.url}/mcp",
        "headers": {
            "Authorization": f"Bearer {seen['env']['FANBOARD_TOKEN']}",
            "Fanboard-Folder": str(tmp_path),
        },
    }
    for part in "You mend parsers.", goal, "Mind the tabs.", "in lex.py.", "out of ideas", "RecursionError":
        assert part in seen["stdin"]
    assert seen["stdin"].count("\n# Finishing") == 1
    assert not (tmp_path / "pwned").exists()


def test_program_can_tell_all_tools_from_none(start, client, root):
    defined = {"free": None, "few": ["Read", "Grep"], "bare": [], "removed": None, "most": ["*", "!Bash"]}
    for name, tools in defined.items():
        client.define_agent(Agent(name=name, tools=tools))
    queued = [root.spawn_task("x", agent_type=name) for name in (None, *defined)]
    client.remove_agent("removed")

    start("sh", "-c", 'echo "<$FANBOARD_AGENT_TOOLS>$FANBOARD_AGENT_DISALLOWED_TOOLS"')

    assert [settled(root, each).result for each in queued] == [
        "<*>",
        "<*>",
        "<Read,Grep>",
        "<>",
        "<>",
        "<*>Bash",
    ]


def test_each_kind_of_exit_becomes_its_result(start, root):
    tool = " ".join(map(str, FANBOARD)) + " tool"
    scripts = {
        "bytes": r"printf 'a\000b\377c'",
        "long": "seq 100000",
        "silent": "true # " + "界" * 99_000,
        "failing": "echo out; echo broken >&2; exit 3",
        "killed": "kill -9 $$",
        "background": "sleep 300 & echo left",
        "own": f"""{tool} worker_complete '{{"summary": "Mine."}}'; exit 1""",
        "blocked": f"""{tool} worker_block '{{"reason": "Which branch?"}}'""",
    }
    queued = {name: root.spawn_task(script, max_attempts=2) for name, script in scripts.items()}

    runner = start("-j", "4", "--until-idle", "--", "sh", "-c", 'eval "$FANBOARD_GOAL"')

    assert runner.wait() == 0
    tasks = {name: task(root, each) for name, each in queued.items()}
    assert tasks["bytes"].result == "a�b�c"
    assert tasks["long"].result.endswith("99999\n100000")
    assert len(tasks["long"].result) <= 16_001
    assert "printed nothing" in tasks["silent"].result
    assert (tasks["failing"].status, tasks["failing"].attempts) == ("failed", 2)
    assert tasks["failing"].reason.endswith("status 3.\nStandard output:\nout\nStandard error:\nbroken")
    assert "signal 9" in tasks["killed"].reason
    assert tasks["background"].result == "left"
    assert (tasks["own"].status, tasks["own"].result) == ("done", "Mine.")
    assert (tasks["blocked"].status, tasks["blocked"].reason) == ("blocked", "Which branch?")


def test_broken_program_is_tried_ever_more_slowly_and_then_given_up(start, root, tmp_path):
    for _ in range(10):
        root.spawn_task("Mend the parser.")
    broken = "import sys, time; print(time.time(), file=open('starts', 'a')); sys.exit('Not logged in')"

    runner = start("--", sys.executable, "-c", broken)

    assert runner.wait() == 1
    last_words = runner.stdout.read().splitlines()[-1]
    assert "5 times in a row" in last_words
    assert "Not logged in" in last_words
    assert sum(each.attempts for each in root.list_tasks().tasks) == 5
    gaps = [b - a for a, b in itertools.pairwise(map(float, (tmp_path / "starts").read_text().split()))]
    assert all(gap >= least for gap, least in zip(gaps, (0.5, 1, 2, 4), strict=True))


GIVE_UP = (
    f"{sys.executable} -c 'import fanboard.client as c; c.Client().own_session().end(\"failed\")'; false"
)


@pytest.mark.parametrize(
    ("limit", "scripts"),
    [("2", ["false", "true", "false"]), ("1", [GIVE_UP, "true"]), ("0", ["false"] * 6)],
    ids=["success between", "gave up by itself", "switched off"],
)
def test_failures_of_a_working_program_do_not_end_the_runner(start, root, limit, scripts):
    for script in scripts:
        root.spawn_task(script, max_attempts=1)

    runner = start("--until-idle", "--max-quick-failures", limit, "sh", "-c", 'eval "$FANBOARD_GOAL"')

    assert runner.wait() == 0
    assert [each.attempts for each in root.list_tasks().tasks] == [1] * len(scripts)


def test_slots_run_at_once_and_only_on_the_work_asked_for(start, client, root):
    client.define_agent(Agent(name="pair"))
    others = [(other := client.create_session(), other.spawn_task("x", agent_type="pair"))]
    others.append((root, root.spawn_task("x")))
    pair = [root.spawn_task(name, agent_type="pair") for name in "ab"]
    meet = 'touch "$FANBOARD_GOAL"; until [ -e a ] && [ -e b ]; do sleep 0.05; done; cat; echo "$0"'

    start("-j3", "--group", str(root.id), "--agent-type", "pair", "sh", "-c", meet, "{prompt}")

    assert [settled(root, each).result.count("# Your goal") for each in pair] == [1, 1]
    assert [task(*each).status for each in others] == ["ready", "ready"]


def test_killed_runner_leaves_no_program_and_another_takes_over(start, stack, client, root, tmp_path):
    queued = root.spawn_task("Mend the parser.")
    first = start("sh", "-c", LINGER)
    lock, config = lingering(tmp_path)
    old = client.session(task(root, queued).session_id)
    assert old.share("CLAIM", "Mending the parser in lex.py").admitted

    first.kill()
    first.wait()
    lapse_lease(stack, old)
    start("sh", "-c", LINGER)

    eventually(lambda: not is_held(lock) and not config.exists())
    done = settled(root, queued)
    assert (done.status, done.result) == ("done", "second")
    assert root.board().notes == []
    with pytest.raises(Conflict):
        old.worker_complete("Late.")


def test_cancelling_stops_all_that_the_program_started(start, root, tmp_path):
    queued = root.spawn_task("Mend the parser.")
    runner = start("sh", "-c", LINGER)
    lock, _ = lingering(tmp_path)

    root.cancel_task(queued.task_id)

    eventually(lambda: not is_held(lock))
    assert "started" in runner.stdout.readline()
    assert "has ended (cancelled)" in runner.stdout.readline()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP], ids=lambda each: each.name)
def test_signalled_runner_hands_work_back_unused(start, root, tmp_path, number):
    queued = root.spawn_task("Mend the parser.")
    runner = start("sh", "-c", LINGER)
    lock, _ = lingering(tmp_path)

    runner.send_signal(number)

    assert runner.wait() == 0
    eventually(lambda: not is_held(lock))
    assert (task(root, queued).status, task(root, queued).attempts) == ("ready", 0)


def test_runner_rides_out_an_outage_and_lost_replies(start, stack, tenant, root, tmp_path):
    queued = root.spawn_task("Mend the parser.")
    with relay(stack.url) as line:
        line.down, line.lose = True, ["leases", "finish"]
        script = "touch began; until [ -e go ]; do sleep 0.05; done; echo mended; touch ended"
        start("sh", "-c", script, env=environment(url=line.url, api_key=tenant.api_key))
        eventually(lambda: len(line.seen) > 1)
        line.down = False
        eventually((tmp_path / "began").exists)

        line.down = True
        (tmp_path / "go").touch()
        # The ending is tried again and again, unless the last line of the log went first and holds it back.
        eventually((tmp_path / "ended").exists)
        so_far = len(line.seen)
        eventually(lambda: len(line.seen) > so_far + 2)
        line.down = False

        done = settled(root, queued)
        eventually(lambda: not line.lose)
    assert (done.result, done.attempts) == ("mended", 1)


def test_program_outlasts_its_lease_unheard_and_is_stopped_once_the_service_says_that_it_lapsed(
    start, stack, tenant, root, tmp_path
):
    queued = root.spawn_task("Mend the parser.")
    with relay(stack.url) as line:
        # Or a slow start could let the lease lapse, and the runner hear of it, before the line is down.
        line.hang = ["renew"] * 1000
        start(
            "--lease-seconds", "2", "sh", "-c", LINGER, env=environment(url=line.url, api_key=tenant.api_key)
        )
        lock, _ = lingering(tmp_path)

        line.down, line.hang = True, []
        eventually(lambda: task(root, queued).status == "ready")
        assert is_held(lock)
        line.down = False

        eventually(lambda: not is_held(lock))


def test_program_that_fails_in_an_outage_uses_no_attempt(start, small_stack, tmp_path):
    key = small_stack.new_tenant().api_key
    with Client(small_stack.url, key) as client, relay(small_stack.url) as line:
        root = client.create_session()
        queued = root.spawn_task("Mend the parser.", max_attempts=1)
        script = f"[ -e began ] && exit; touch began; {until('go')} exit 1"
        start("--lease-seconds", "9", "sh", "-c", script, env=environment(url=line.url, api_key=key))
        eventually((tmp_path / "began").exists)

        with down(small_stack, small_stack.redis):
            line.seen.clear()
            time.sleep(9)  # Past the lease.
            # Renewals are at least 1.5 s apart, so by the fourth they seem more than slow.
            eventually(lambda: len({sent for sent in line.seen[:] if sent[0].endswith("renew")}) >= 4)
            (tmp_path / "go").touch()
            eventually(lambda: any(path.endswith("finish") for path, _ in line.seen))

        done = settled(root, queued)
        assert (done.status, done.attempts) == ("done", 1)
        assert len(root.events(type="task.postponed")) == 1


def test_missing_program_is_refused_before_any_work_is_taken(start, root):
    queued = root.spawn_task("Mend the parser.")

    runner = start("--", "no-such-agent")

    assert runner.wait() == 1
    assert "no program 'no-such-agent'" in runner.stdout.read()
    assert task(root, queued).session_id is None
