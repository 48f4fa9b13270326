"""Each tool, called by a scripted model through `fanboard agent`."""

import asyncio
import json
import os

import pytest

from fanboard.agent.tools import LOCAL_TOOLS, kept_by
from fanboard.agent.tools.tool import MAX_OUTPUT_CHARS
from tests.runners import is_held
from tests.scripted_model import call
from tests.stack import eventually

DONE = call("worker_complete", summary="Done.")


@pytest.fixture
def use(play):
    """Makes the calls in one turn, and gives their results."""
    return lambda *calls: play(list(calls), DONE)[1].results


def test_files_are_written_edited_read_listed_and_searched(use, project):
    *_, read, listed, found, missing, ambiguous = use(
        call("write_file", path="src/a.py", content="x = 1\ny = 'é'\n"),
        call("edit_file", path="src/a.py", old="x = 1", new="x = 2"),
        call("read_file", path=str(project / "src/a.py")),
        call("list_files", pattern="**/*.py"),
        call("search_files", pattern="x = [0-9]+"),
        call("read_file", path="b.py"),
        call("edit_file", path="src/a.py", old=" = ", new="="),
    )
    assert (project / "src/a.py").read_bytes() == "x = 2\ny = 'é'\n".encode()
    assert (read, listed, found) == ("x = 2\ny = 'é'", "src/a.py", "./src/a.py:1:x = 2\n")
    assert "There is no file" in missing
    assert "occurs 2 times" in ambiguous


def test_edit_keeps_a_files_bom_line_ends_and_encoding(use, project):
    (project / "a.txt").write_bytes(b"\xef\xbb\xbfone\r\ntwo\r\ncaf\xe9\r\n")
    read, _ = use(
        call("read_file", path="a.txt"), call("edit_file", path="a.txt", old="one\ntwo", new="1\n2")
    )
    assert read.startswith("one\ntwo\n")
    assert (project / "a.txt").read_bytes() == b"\xef\xbb\xbf1\r\n2\r\ncaf\xe9\r\n"


def test_long_file_is_read_in_pages(use, project):
    (project / "long").write_text("".join(f"{number:099}\n" for number in range(1, 201)))
    first, second = use(call("read_file", path="long"), call("read_file", path="long", first_line=121))
    assert first.endswith(f"{120:099}\n[The file has 200 lines. Go on with first_line=121.]")
    assert second.split() == [f"{number:099}" for number in range(121, 201)]


def test_file_tools_stay_in_the_folder_whatever_the_path_or_link(use, project, tmp_path):
    (outside := tmp_path / "project-next-door").mkdir()
    (outside / "private.txt").write_text("hidden words")
    (project / "door").symlink_to(outside)
    (project / "window.txt").symlink_to(outside / "private.txt")
    (project / "dangling").symlink_to(outside / "new.txt")
    os.mkfifo(project / "pipe")
    *refused, listed, found, piped = use(
        call("read_file", path="../project-next-door/private.txt"),
        call("read_file", path=str(outside / "private.txt")),
        call("read_file", path="window.txt"),
        call("write_file", path="door/new.txt", content="x"),
        call("write_file", path="dangling", content="x"),
        call("edit_file", path="window.txt", old="hidden", new="x"),
        call("list_files", pattern="../*"),
        call("search_files", pattern="hidden", path="door"),
        call("list_files", pattern="*/*.txt"),
        call("search_files", pattern="hidden"),
        call("read_file", path="pipe"),
    )
    assert all("leads outside the working folder" in result for result in refused), refused
    assert listed == found == "Nothing matches."
    assert "There is no file" in piped
    assert {file.name: file.read_text() for file in outside.iterdir()} == {"private.txt": "hidden words"}


def test_commands_output_is_evidence_that_a_note_can_cite(play, client):
    _, chat, task = play(
        call("run_command", command=r"printf 'port 81\0 in use' >&2; exit 3"),
        lambda chat: call(
            "share_note", notes=[{"type": "FAIL", "content": "Port 81 is taken", "ref": chat.ref}]
        ),
        DONE,
    )
    worker = client.session(task.session_id)
    (note,) = worker.board().notes
    assert note.grounded
    assert worker.expand_note(note.id).detail == chat.log
    assert chat.log.endswith("port 81\ufffd in use\nexit status 3")


def test_commands_get_no_keys_and_are_bounded_in_time_and_output(use, project, monkeypatch):
    async def wait_once_printed(ends, *, timeout=None, **options):
        """The command's time runs only once it has printed."""
        if timeout == limit:
            await asyncio.to_thread(eventually, (project / "printed").exists)
        return await wait(ends, timeout=timeout, **options)

    wait, limit = asyncio.wait, 0.25
    monkeypatch.setattr(asyncio, "wait", wait_once_printed)
    for name in ("OPENAI_API_KEY", "AWS_SECRET_ACCESS_KEY", "HF_TOKEN", "FANBOARD_AGENT_API_KEY"):
        monkeypatch.setenv(name, "made-up-secret")
    monkeypatch.setenv("PROJECT_MODE", "fast")
    seen, endless, background = use(
        call("run_command", command="env | grep -E 'made-up-[s]ecret|fb[ks]_|^PROJECT_MODE'; pwd"),
        call("run_command", command="seq 100000; touch printed; sleep 60", timeout_seconds=limit),
        call(
            "run_command", command="flock lock sh -c 'touch held; sleep 60' & until [ -e held ]; do :; done"
        ),
    )
    assert seen.splitlines()[1:4] == ["PROJECT_MODE=fast", str(project), "exit status 0"]
    assert len(endless) < MAX_OUTPUT_CHARS + 300
    assert "characters left out" in endless
    assert "stopped after 0.25 s" in endless
    assert "exit status 0" in background
    assert not is_held(project / "lock")


def test_git_keeps_its_settings_from_the_environment_but_no_login(use, monkeypatch):
    settings = {
        "http.extraHeader": "Authorization: Basic made-up-secret",
        "user.name": "Ada",
        "url.https://ada:made-up-secret@git.invalid/.insteadOf": "https://git.invalid/",
        "core.abbrev": "9",
    }
    monkeypatch.setenv("GIT_CONFIG_COUNT", str(len(settings)))
    for number, (key, value) in enumerate(settings.items()):
        monkeypatch.setenv(f"GIT_CONFIG_KEY_{number}", key)
        monkeypatch.setenv(f"GIT_CONFIG_VALUE_{number}", value)
    command = "git config user.name; git config core.abbrev; env | grep -c 'made-up-[s]ecret'"

    (seen,) = use(call("run_command", command=command))

    assert seen.splitlines()[1:4] == ["Ada", "9", "0"]


def test_memory_outlasts_a_session_and_a_todo_list_does_not(use, project):
    *_, own_list = use(
        call("memory", action="save", name="build", content="make -j2"),
        call("memory", action="save", name="old", content="scons"),
        call("memory", action="forget", name="old"),
        call("todo", items=[{"text": "Look", "status": "done"}, {"text": "Mend"}]),
        call("todo"),
    )
    assert own_list == "[done] Look\n[pending] Mend"
    assert use(call("memory", action="list"), call("todo")) == ["build: make -j2", "The list is empty."]
    assert not list(project.iterdir())


def test_session_search_finds_an_earlier_log(use):
    _, found, nothing = use(
        call("run_command", command="echo Disk $((6 * 7)) is full"),
        call("session_search", query="FULL 42"),
        call("session_search", query="zebra"),
    )
    assert "(evidence): $ echo Disk $((6 * 7)) is full Disk 42 is full" in found
    assert nothing == "Nothing matches."


def test_skills_are_the_playbooks_and_the_folders_own(use, project):
    (skill := project / ".claude/skills/release").mkdir(parents=True)
    (skill / "SKILL.md").write_bytes(b"\xef\xbb\xbf---\r\ndescription: Cut a release\r\n---\r\nTag it.\r\n")
    listed, viewed, missing = use(
        call("skills_list"), call("skill_view", name="release"), call("skill_view", name="../x")
    )
    assert {"release: Cut a release", "arbor-coordinator: Running a research run"} < set(listed.splitlines())
    assert viewed.endswith("Tag it.\n")
    assert "There is no skill" in missing


def test_expert_is_a_fresh_model_whose_call_is_counted(play, model):
    model.scripts["Which index?"] = ["A partial one."]
    ran, chat, _ = play(call("consult_expert", question="Which index?", field="Postgres"), DONE)
    (consulted,) = model.chats_of("Which index?")
    assert chat.results == ["A partial one."]
    assert (len(consulted.messages), consulted.tools) == (2, set())
    assert "3 model calls, 3,000 tokens" in ran.stdout


def test_sleeper_wakes_with_its_reminder_and_a_question_needs_a_terminal(play, client):
    calls = [
        call("wake_me_later", seconds=0.3, reminder="Look again."),
        call("ask_user_question", question="?"),
    ]
    _, chat, task = play(calls, DONE)
    asleep, awake = client.session(task.session_id).events(type="agent.message")[2:4]
    assert (awake.created_at - asleep.created_at).total_seconds() >= 0.3
    assert chat.results[0] == "0.3 s have passed. Look again."
    assert chat.results[1].startswith("No one answered.")


def test_bad_calls_are_answered_with_their_cause_and_leave_the_history_valid(play):
    bad = [("read_file", '{"path": "a'), ("read_file", "[]"), call("read_file", file="a"), call("fly")]
    ran, chat, _ = play([*bad, call("read_file", path="a\0b"), call("spawn_task", goal="More")], DONE)
    causes = ["not valid JSON", "JSON object", "path: Field required", "not among", "NUL", "not among"]
    assert all(cause in result for cause, result in zip(causes, chat.results, strict=True)), chat.results
    assert all(
        isinstance(json.loads(c["function"]["arguments"]), dict) for c in chat.messages[2]["tool_calls"]
    )
    assert ran.exit_code == 0


@pytest.mark.parametrize(
    ("listed", "names"),
    [
        (["Read", "Grep", "Glob"], {"read_file", "search_files", "list_files"}),
        (["Write", "Edit", " bash", "memory"], {"write_file", "edit_file", "run_command", "memory"}),
        (["Bash(git diff:*)", "WebFetch"], set()),
        (["Read", "Grep", "Bash", "Write", "!Bash(rm:*)", "!Read(.env)"], {"write_file"}),
        (["*", "!Bash", "!write_file"], set(LOCAL_TOOLS) - {"run_command", "write_file"}),
        ([], set()),
    ],
)
def test_definitions_tools_are_read_by_claude_codes_names(listed, names):
    assert {tool.name for tool in kept_by(listed)} == names
