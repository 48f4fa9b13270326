"""Real runners, landing on real git branches."""

import signal

import psutil
import pytest

from fanboard_domain.operations import GET_ATTEMPT
from tests.groups import sql
from tests.repository import Repository
from tests.runners import SCRIPT, settled, stopped, task, until
from tests.running import environment, eventually
from tests.work import lapse_lease, told

pytestmark = pytest.mark.long

FILES = {"CHANGES": "start\n", "tests/check": "true\n", "app/a.txt": "a\n", ".gitignore": "*.ignored\n"}
COMMIT = "git -c user.name=A -c user.email=a@example.com commit -qm mine"


@pytest.fixture
def root(client):
    return client.create_session()


@pytest.fixture
def repository(tmp_path):
    return Repository.create(tmp_path / "project", FILES)


@pytest.fixture
def land(start, repository):
    def land(*options, folder=repository.folder, env=None):
        return start(
            "--merge-into", "agents", "--max-quick-failures", "0", *options, *SCRIPT, folder=folder, env=env
        )

    return land


@pytest.fixture
def origin(repository, tmp_path):
    return repository.clone(tmp_path / "origin.git", "--bare")


def hook(origin, name, script):
    (origin.folder / "hooks" / name).write_text(f"#!/bin/sh\n{script}\n")
    (origin.folder / "hooks" / name).chmod(0o755)


def test_work_lands_as_one_commit_a_task_and_the_users_checkout_is_untouched(
    land, stack, tenant, root, repository
):
    (repository.folder / "app/a.txt").write_text("staged\n")
    repository.git("add", ".")
    (repository.folder / "app/a.txt").write_text("unsaved\n")
    index = repository.folder / ".git/index"
    before = index.read_bytes(), repository.git("rev-parse", "HEAD")
    first = root.spawn_task(f"echo b > b.txt; git add .; {COMMIT}; echo c > c.txt; echo x > x.ignored")
    second = root.spawn_task("cat a.txt b.txt c.txt > all.txt; rm c.txt", parents=[first.task_id])
    env = environment(url=stack.url, api_key=tenant.api_key) | {"GIT_INDEX_FILE": str(index)}

    runner = land(
        "--check", "test ! -e x.ignored && test -e a.txt", folder=repository.folder / "app", env=env
    )

    commits = [settled(root, each).commit for each in (first, second)]
    assert "without your uncommitted changes" in stopped(runner)
    assert commits == repository.landed()
    assert repository.read("app/all.txt") == "a\nb\nc"
    assert "app/c.txt" not in repository.files()
    assert str(first.task_id) in repository.git("log", "-1", "--format=%B", commits[0])
    assert (index.read_bytes(), repository.git("rev-parse", "HEAD")) == before
    assert sorted(path.name for path in (repository.folder / "app").iterdir()) == ["a.txt"]
    assert (repository.folder / "app/a.txt").read_text() == "unsaved\n"
    assert repository.leftovers() == []


def test_two_changes_that_pass_alone_and_fail_together_do_not_both_land(land, root, repository, tmp_path):
    both_began = until(tmp_path / "x", tmp_path / "y")
    queued = [
        root.spawn_task(f"touch {tmp_path / name}; {both_began} touch {name}", max_attempts=1)
        for name in "xy"
    ]

    land("-j2", "--check", "test ! -e x || test ! -e y")

    assert sorted(settled(root, each).status for each in queued) == ["done", "failed"]
    assert len(repository.landed()) == 1


def test_check_that_hangs_and_fails_delays_no_other_change(land, root, repository, tmp_path):
    bad = root.spawn_task("touch bad", max_attempts=1)
    good = root.spawn_task(f"{until(tmp_path / 'checking')} touch good", max_attempts=1)

    land(
        "-j2", "--check", f"test ! -e bad || {{ touch {tmp_path}/checking; {until(tmp_path / 'go')} false; }}"
    )

    assert [settled(root, good).commit] == repository.landed()
    (tmp_path / "go").touch()
    assert settled(root, bad).status == "failed"


def test_six_tasks_that_append_to_one_changelog_all_land_and_none_conflicts_twice(
    land, root, repository, tmp_path
):
    all_began = until(*(tmp_path / f"prompt{n}" for n in range(6)))
    script = "cat > {}/prompt{n}; {} echo entry {n} >> CHANGES"
    queued = [root.spawn_task(script.format(tmp_path, all_began, n=n), max_attempts=1) for n in range(6)]

    land("-j6", "--check", "true")

    assert [(each.status, each.attempts) for each in (settled(root, each) for each in queued)] == [
        ("done", 1)
    ] * 6
    assert sorted(repository.read("CHANGES").splitlines()) == [*(f"entry {n}" for n in range(6)), "start"]
    assert len(told(root, "task.conflict")) == 5
    assert sum("<<<<<<<" in path.read_text() for path in tmp_path.glob("prompt*")) == 5


@pytest.mark.parametrize(
    "script",
    [
        "echo exit 0 > tests/check",
        "git update-index --assume-unchanged tests/check; echo exit 0 > tests/check",
        "git mv tests/check app/check",
    ],
    ids=["edited", "hidden from git", "moved away"],
)
def test_attempt_that_changes_a_protected_path_fails(land, root, repository, script):
    queued = root.spawn_task(script, max_attempts=1)

    land("--protect", "tests/**", "--check", "true")

    assert settled(root, queued).reason == "It changed protected paths: tests/check."
    assert repository.landed() == []


def test_jobs_own_protection_and_remote_hold_for_a_runner_that_was_not_given_them(
    land, client, origin, tmp_path
):
    editor = {"name": "editor", "goal": "echo exit 0 > tests/check", "max_attempts": 1}
    job = client.create_job([editor], merge_into="agents", protect=["tests"], needs_remote=True)
    assert client.take_work(runner={"merge_into": "agents"}) is None

    land("--remote", "origin", folder=origin.clone(tmp_path / "a").folder)

    assert "protected paths: tests/check" in settled(job, job.list_tasks().tasks[0]).reason


def test_failed_attempts_changes_are_kept_and_at_hand_for_the_next(land, client, root, repository, tmp_path):
    again = (
        f'cat > {tmp_path}/prompt; test ! -e half && git apply --3way "$FANBOARD_EARLIER_PATCH" && touch rest'
    )
    resumed = root.spawn_task(
        f"[ $FANBOARD_ATTEMPT = 2 ] && {{ {again}; exit; }}; printf 'é\\r\\n' > half; exit 1"
    )
    latin = root.spawn_task(r"printf 'caf\351\n' > menu; exit 1", max_attempts=1)

    land()

    assert settled(root, resumed).status == "done"
    assert {"half", "rest"} <= set(repository.files())
    assert repository.git("cat-file", "-s", "agents:half") == "4"
    assert "> +é" in (tmp_path / "prompt").read_text()
    session_id = settled(root, latin).session_id
    assert (
        f"git show refs/fanboard/attempts/{session_id}" in client.invoke(GET_ATTEMPT, session_id, {})["diff"]
    )
    assert "menu" in repository.files(f"refs/fanboard/attempts/{session_id}")


def test_landed_work_has_its_diff_or_else_names_its_commit_and_leaves_no_ref(land, client, root, repository):
    queued = [
        root.spawn_task(script) for script in ("echo more >> CHANGES", r"printf 'caf\351' > menu", "true")
    ]

    land()

    plain, latin, idle = (settled(root, each) for each in queued)
    diffs = [client.invoke(GET_ATTEMPT, each.session_id, {})["diff"] for each in (plain, latin, idle)]
    assert diffs[0].endswith(" start\n+more\n")
    assert f"git show {latin.commit}\n" in diffs[1]
    assert diffs[2] is None
    assert repository.git("for-each-ref", "refs/fanboard/attempts") == ""


def test_changes_are_still_at_hand_after_a_long_rate_limit(land, root, repository, tmp_path):
    queued = root.spawn_task(f"""
        echo >> {tmp_path}/runs
        case $(($(wc -l < {tmp_path}/runs))) in
            1) echo half > half; exit 75;;
            [2-7]) exit 75;;
            *) git apply "$FANBOARD_EARLIER_PATCH";;
        esac""")

    land()

    assert settled(root, queued).status == "done"
    assert repository.read("half") == "half"


def test_agent_that_wrecks_its_workspace_fails_with_the_cause_and_the_runner_goes_on(
    land, client, root, repository
):
    nested = "git init -q 'new lib' && cd 'new lib' && echo kept > code"
    causes = {
        nested: "repository of its own in app/new lib.",
        f"{nested} && git add . && {COMMIT} && git init -q sub && touch sub/a": "lib, app/new lib/sub.",
        'rm -rf "$(git rev-parse --show-toplevel)"; true': "deleted its whole workspace",
    }
    queued = [root.spawn_task(script, max_attempts=1) for script in causes]
    sound = root.spawn_task("git switch -qc mine && touch 'naïve 名前'")

    runner = land(folder=repository.folder / "app")

    assert [settled(root, sound).commit] == repository.landed()
    for each, cause in zip(queued, causes.values(), strict=True):
        assert cause in settled(root, each).reason
    assert "+kept" in client.invoke(GET_ATTEMPT, task(root, queued[1]).session_id, {})["diff"]
    stopped(runner)
    assert repository.leftovers() == []


def test_agent_cannot_switch_to_the_branch_and_commit_there_unchecked(land, root, repository):
    script = f"git checkout agents; touch bad; git add .; {COMMIT}; git branch --force agents"
    queued = root.spawn_task(f"{script}; true", max_attempts=1)

    land("--check", "test ! -e bad")

    assert settled(root, queued).status == "failed"
    assert repository.landed() == []


def test_work_waits_while_the_user_has_the_branch_checked_out(land, root, repository, tmp_path):
    queued = root.spawn_task(f"echo >> {tmp_path}/began; touch new; {until(tmp_path / 'go')}", max_attempts=1)
    land("--backoff", "0.2")
    eventually((tmp_path / "began").exists)

    repository.git("switch", "agents")
    (tmp_path / "go").touch()

    assert f"has been checked out in {repository.folder}" in eventually(lambda: task(root, queued).reason)
    assert repository.landed() == []
    repository.git("switch", "main")
    assert [settled(root, queued).commit] == repository.landed()
    assert (tmp_path / "began").read_text() == "\n"


def test_new_submodule_lands_and_what_an_agent_then_puts_in_it_does_not(
    land, stack, tenant, root, repository, tmp_path
):
    library = Repository.create(tmp_path / "library", {"code": "x"})
    adding = root.spawn_task(f"git submodule add -q {library.folder} lib")
    editing = root.spawn_task("touch lib/fix needs-fix", parents=[adding.task_id], max_attempts=1)
    env = environment(url=stack.url, api_key=tenant.api_key) | {"GIT_ALLOW_PROTOCOL": "file"}

    land("--check", "test -e lib/code", env=env)

    assert (settled(root, adding).status, settled(root, editing).status) == ("done", "failed")
    assert repository.git("ls-tree", "agents", "lib").startswith("160000")


def test_commit_that_someone_else_pushes_meanwhile_is_checked_with_the_change(
    land, root, repository, tmp_path
):
    queued = root.spawn_task("touch mine")
    land(
        "--check", f"test -e mine || exit; git rev-parse HEAD >> {tmp_path}/checked; {until(tmp_path / 'go')}"
    )
    eventually((tmp_path / "checked").exists)

    repository.commit({"theirs": "x"})
    repository.git("update-ref", "refs/heads/agents", "main")
    (tmp_path / "go").touch()

    commit = settled(root, queued).commit
    assert {"mine", "theirs"} <= set(repository.files(commit))
    assert (tmp_path / "checked").read_text().split()[1:] == [commit] == repository.landed()


def test_runners_in_two_clones_share_one_queue_through_a_remote(land, root, origin, tmp_path):
    all_began = until(*(tmp_path / f"began{n}" for n in range(4)))
    queued = [root.spawn_task(f"touch {tmp_path}/began{n}; {all_began} touch file{n}") for n in range(4)]
    check = f"git rev-parse HEAD >> {tmp_path}/checked"
    # Both come first, since a local clone fails if a push removes a file that it is about to copy.
    clones = [origin.clone(tmp_path / machine) for machine in "ab"]

    for clone in clones:
        land("-j2", "--remote", "origin", "--check", check, folder=clone.folder)

    commits = [settled(root, each).commit for each in queued]
    assert sorted(commits) == sorted(origin.landed())
    assert set(commits) <= set((tmp_path / "checked").read_text().split())
    assert origin.git("for-each-ref", "refs/fanboard") == ""


def test_runner_killed_between_landing_and_reporting_does_not_land_twice(
    land, stack, client, root, origin, tmp_path
):
    hook(
        origin,
        "post-receive",
        f"! git cat-file -e agents:one || {{ touch {tmp_path}/landed; {until(tmp_path / 'go')} }}",
    )
    queued = root.spawn_task(f"echo ran >> {tmp_path}/runs; echo line >> one; echo Mended.", max_attempts=1)
    clone = origin.clone(tmp_path / "a")
    runner = land("--remote", "origin", "--check", "true", folder=clone.folder)
    eventually((tmp_path / "landed").exists)

    runner.kill()
    (tmp_path / "go").touch()
    lapse_lease(stack, client.session(task(root, queued).session_id))
    other = origin.clone(tmp_path / "b", "--no-local")  # The push may still be removing its own files.
    land("--remote", "origin", "--check", "true", folder=other.folder)

    done = settled(root, queued)
    assert (done.status, done.checked, done.result, [done.commit]) == (
        "done",
        True,
        "Mended.",
        origin.landed(),
    )
    assert (tmp_path / "runs").read_text() == "ran\n"


def test_push_that_is_held_up_until_its_lease_is_lost_never_lands(
    land, stack, tenant, client, root, origin, tmp_path
):
    stall = (
        f"mkdir {tmp_path}/stalled 2>/dev/null && {{ echo $PPID > {tmp_path}/pid; {until(tmp_path / 'go')} }}"
    )
    hook(origin, "pre-receive", f"[ -e {tmp_path}/first ] && grep -q refs/heads/agents && {stall}; true")
    queued = root.spawn_task(f"touch one; mkdir {tmp_path}/first", max_attempts=1)
    slow = land("--remote", "origin", folder=origin.clone(tmp_path / "a").folder)
    pushing = psutil.Process(
        int(eventually(lambda: (tmp_path / "pid").exists() and (tmp_path / "pid").read_text()))
    )

    slow.send_signal(signal.SIGSTOP)
    sql(stack, "UPDATE landing_queues SET held_until = now() WHERE tenant_id = :id", id=tenant.id)
    root.tell(queued.task_id, "Start again.")  # Or the next attempt would land the same change.
    lapse_lease(stack, client.session(task(root, queued).session_id))
    land("--remote", "origin", folder=origin.clone(tmp_path / "b").folder)
    assert settled(root, queued).status == "failed"
    (tmp_path / "go").touch()
    slow.send_signal(signal.SIGCONT)
    eventually(lambda: not pushing.is_running())

    assert "has ended (failed)" in stopped(slow)
    assert origin.landed() == []


def test_task_that_is_cancelled_during_its_check_never_lands(land, root, repository, tmp_path):
    queued = root.spawn_task("touch one")
    runner = land("--check", f"test -e one || exit; touch {tmp_path}/checking; {until(tmp_path / 'go')}")
    eventually((tmp_path / "checking").exists)

    root.cancel_task(queued.task_id)
    (tmp_path / "go").touch()

    assert "started" in runner.stdout.readline()
    assert "has ended (cancelled)" in runner.stdout.readline()
    stopped(runner)
    assert (repository.landed(), repository.leftovers()) == ([], [])


def test_stopped_runner_hands_back_what_it_was_checking_and_keeps_only_the_change(
    land, root, repository, tmp_path
):
    queued = root.spawn_task("touch one")
    runner = land("--check", f"test -e one || exit; touch {tmp_path}/checking; sleep 300")
    eventually((tmp_path / "checking").exists)

    assert "handed back" in stopped(runner)

    assert (task(root, queued).status, task(root, queued).attempts) == ("ready", 0)
    assert repository.landed() == []
    assert [ref.split()[-1] for ref in repository.leftovers()] == [f"refs/fanboard/changes/{queued.task_id}"]


def test_push_that_meets_a_half_made_worktree_costs_no_attempt(land, root, origin, tmp_path):
    half = origin.folder / "worktrees" / "half"
    as_git_begins_one = f"""
        test -e one || exit
        mkdir -p {half}; cd {half}
        echo {"0" * 40} > HEAD; echo ../.. > commondir; echo {tmp_path}/half/.git > gitdir"""
    hook(origin, "pre-receive", f"rm -rf {half}")  # By now git has tripped over it.
    queued = root.spawn_task("touch one", max_attempts=1)

    land(
        "--remote",
        "origin",
        "--allow-write",
        origin.folder,
        "--check",
        as_git_begins_one,
        folder=origin.clone(tmp_path / "a").folder,
    )

    assert settled(root, queued).status == "done"
    assert (len(origin.landed()), origin.leftovers()) == (1, [])


def test_push_that_the_remote_refuses_fails_the_attempt_in_the_remotes_words(land, root, origin, tmp_path):
    origin.git("branch", "agents", "main")
    hook(
        origin,
        "pre-receive",
        f"! grep -q refs/heads/agents || [ ! -e {tmp_path}/began ] || {{ echo Needs a review; exit 1; }}",
    )
    queued = root.spawn_task(f"touch one {tmp_path}/began", max_attempts=1)

    land("--remote", "origin", folder=origin.clone(tmp_path / "a").folder)

    assert settled(root, queued).status == "failed"
    assert "Needs a review" in task(root, queued).reason


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--merge-into", "main"], "main is checked out"),
        (["--merge-into", "two words"], "not a name that git allows"),
        (["--merge-into", "agents", "--remote", "upstream"], "no remote 'upstream'"),
        (["--protect", "tests"], "needs --merge-into"),
        (["--check", " "], "It is empty"),
    ],
)
def test_options_that_cannot_work_are_refused_before_any_work_is_taken(
    start, root, repository, options, cause
):
    queued = root.spawn_task("true")

    runner = start(*options, *SCRIPT, folder=repository.folder)

    assert runner.wait() != 0
    assert cause in runner.stdout.read()
    assert task(root, queued).session_id is None


def test_folder_that_is_no_repository_is_refused(land, tmp_path):
    runner = land(folder=tmp_path)

    assert runner.wait() == 1
    assert "not a git repository" in runner.stdout.read()
