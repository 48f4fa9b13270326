import pytest

from fanboard.client import Client, Forbidden
from tests.work import orchestrator, take, tool_names

KEPT = [
    *({"name": name} for name in ("consult_expert", "ask_user_question", "memory", "todo", "session_search")),
    {"name": "skill_view"},
    {"name": "cron_create"},
    {"name": "load_recipe", "category": "skill"},
    {"name": "remind_me", "category": "Scheduling"},
]
STRIPPED = [
    {"name": "read_file", "category": "file"},
    {"name": "terminal"},
    {"name": "frobnicate"},
    {"name": "memory_dump", "category": "never heard of"},
]
OURS = {
    "spawn_worker",
    "delegate_task",
    "spawn_task",
    "list_tasks",
    "wait_tasks",
    "cancel_task",
    "unblock_task",
}


def names(tools):
    return {tool["name"] for tool in tools}


@pytest.fixture
def root(client):
    return client.create_session(tools=KEPT + STRIPPED)


@pytest.mark.parametrize(
    ("command", "skill"), [("mission", "subagent-task-orchestrator"), ("auto-research", "arbor-coordinator")]
)
def test_command_stamps_the_session_preloads_its_playbook_and_strips_its_tools(root, command, skill):
    assert (tool_names(root), root.tools().skills) == (OURS | names(KEPT + STRIPPED), [])

    root.command(f"/{command} Mend it. Rubric: tests pass")

    config, (playbook,) = root.get().config, root.tools().skills
    assert (config.coordinator, config.strict_coordinator) == (True, True)
    assert playbook.name == skill
    assert "spawn_task" in playbook.content
    assert tool_names(root) == OURS | names(KEPT)


def test_stripped_tool_is_refused_and_a_kept_one_is_left_to_the_host(root, http):
    root.command("/mission Mend it. Rubric: tests pass")

    for name in names(STRIPPED):
        assert http.post(f"/v1/sessions/{root.id}/tools/{name}").status_code == 403
    assert "host runs it" in http.post(f"/v1/sessions/{root.id}/tools/memory").json()["detail"]


def test_children_get_the_hosts_full_set_back(client, root):
    root.command("/mission Mend it. Rubric: tests pass")
    root.spawn_task("Work")
    attempt, lead = take(client), orchestrator(client, root)

    for child in (attempt, lead, *(client.session(boss.spawn_worker("Look")) for boss in (root, lead))):
        assert tool_names(child) >= names(KEPT + STRIPPED)
        assert (child.get().config.strict_coordinator, child.tools().skills) == (False, [])
    assert not tool_names(root) & names(STRIPPED)


def test_coordinator_cannot_get_its_tools_back(stack, root):
    root.command("/mission Mend it. Rubric: tests pass")

    with Client(stack.url, root.create_token()) as agent, pytest.raises(Forbidden):
        agent.own_session().command("/mission cancel")
    root.command("/mission cancel")

    assert not tool_names(root) & names(STRIPPED)
