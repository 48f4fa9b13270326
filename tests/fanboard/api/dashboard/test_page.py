"""The page, in Chromium."""

import re
import time
from datetime import UTC, datetime
from uuid import uuid4

import pytest
import redis
from playwright.sync_api import expect

from fanboard_domain import operations as ops
from fanboard_domain.messages import failing_since_key, rechecked_key
from tests.browser import button, confirm, dialog, go, refused, region, toasting
from tests.groups import admitted, at_once, contents, form_group, result, sql
from tests.night import night
from tests.rolling import flood, grounded, rolling_group
from tests.runners import SCRIPT, until
from tests.stack import eventually
from tests.work import Leased, judged, report, take, tasks, verdict

pytestmark = pytest.mark.long

PHONE = {"width": 360, "height": 700}
MARKUP = "<img src=x onerror=alert(1)><b id=mine>bold</b>"


def hold_back(page, path):
    """Gives the list in which the page's requests to `path` wait, until the test lets each go on."""
    held = []
    page.route(f"**{path}", lambda route: held.append(route))
    return held


def scrolled(page):
    return page.evaluate("scrollY")


def ledger(client, operation, **arguments):
    return client.coordination({"operation": operation, "arguments": arguments, "requestId": uuid4().hex})


def record_unit(client, unit_id, text):
    """A unit with a change of status and a bookmark, and `text` in every field."""
    lead = {"provider": "codex", "sessionId": text}
    scope = {"graphRevision": 1, "entityIds": [text], "sourceRevision": text}
    terms = {"title": text, "objective": text, "acceptance": text, "scope": scope}
    ledger(client, "registerSession", ref=lead, title=text)
    ledger(client, "createUnit", id=unit_id, lead=lead, **terms)
    ledger(client, "setUnitStatus", id=unit_id, expectedRevision=1, status="blocked", reason=text)
    found = {"session": lead, "nativeId": text, "kind": "log", "locator": text, "text": f"Log of {text}"}
    (artifact,) = ledger(client, "indexArtifacts", artifacts=[found])
    ledger(
        client, "createBookmark", unitId=unit_id, artifactId=artifact["id"], kind="blocker", description=text
    )


def test_signing_in_by_keyboard_takes_a_key_and_lasts_until_signing_out(page, client, tenant):
    page.goto("/")
    for secret, complaint in [
        ("fbk_wrong", "not valid"),
        (client.create_session().create_token(), "session token"),
    ]:
        page.get_by_label("API key").fill(secret)
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text(complaint)

    page.get_by_label("API key").fill(f" {tenant.api_key} ")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Nothing is running")).to_be_visible()
    assert page.context.cookies() == []

    button(page, "Sign out").click()
    page.reload()
    expect(page.get_by_label("API key")).to_be_visible()


def test_overview_shows_health_and_puts_what_needs_a_person_first_with_why(page, visit, client):
    stuck, dead = client.create_session("Port orders"), client.create_session("Port invoices")
    stuck.command("/mission Port it Rubric: It runs")
    stuck.spawn_task("Migrate")
    take(client).worker_block("Which database?")
    client.session(dead.spawn_worker("Import")).end("failed", "No disk")
    at_once(lambda _: client.create_session().spawn_worker("Look"), range(30))

    visit("/ui/")

    health, needing = region(page, "Health"), region(page, "Needs you")
    expect(health).to_contain_text(re.compile("Queue.*Verifier.*openai/stub.*Last sweep.*cost"))
    expect(needing.locator(".badge")).to_have_text(["Stalled", "1 failed", "Active", "1 stuck"])
    expect(needing.locator(".why")).to_have_text(["Import failed: No disk", "Migrate asks: Which database?"])
    needing.get_by_role("link", name="Migrate").click()
    expect(region(page, "Chosen task")).to_be_focused()
    page.go_back()
    expect(page).to_have_title("Overview · Fanboard")

    turn = page.get_by_role("link", name="Next")
    turn.scroll_into_view_if_needed()
    at_the_foot = scrolled(page)
    turn.click()
    expect(page.locator(".fanout")).to_have_count(2)
    expect(page.locator(".paged")).to_be_focused()
    page.go_back()
    expect(turn).to_be_focused()
    assert scrolled(page) == at_the_foot > 1000


def test_failing_model_is_dated_on_every_view_and_its_return_needs_no_note(
    page, visit, client, stack, tenant
):
    root, worker = form_group(client, 1)
    stack.model.control(mode="500")
    assert worker.share("FACT", "a.py imports b.py").rejected

    visit(f"/ui/boards/{root.id}")
    expect(page.get_by_role("alert")).to_contain_text(re.compile(r"failing for \d+ s.*openai/stub failed"))
    expect(page.locator(".pulse")).to_have_text("Degraded")
    go(page, "/ui/")
    tile = page.locator(".tile[data-tone=bad]")
    expect(tile).to_contain_text("Failing for")

    stack.model.control(mode="ok")
    with redis.Redis.from_url(stack.redis_url) as server:
        server.delete(rechecked_key(tenant.id))  # As if its time were up.
    expect(tile).to_have_count(0)
    expect(page.locator(".pulse")).to_have_text("Live")


def test_read_key_is_warned_until_the_model_is_back_and_has_it_asked_once_a_minute(
    page, client, stack, tenant
):
    _, worker = form_group(client, 1)
    stack.model.control(mode="500")
    assert worker.share("FACT", "a.py imports b.py").rejected
    tile, rechecked = page.locator(".tile[data-tone=bad]"), rechecked_key(tenant.id)

    page.goto(f"/ui/#key={stack.new_key(tenant, 'wall', 'read')}")

    expect(tile).to_contain_text("Failing for")
    with redis.Redis.from_url(stack.redis_url) as server:
        assert not server.exists(rechecked)
        server.set(failing_since_key(tenant.id), time.time() - 300)
        expect(tile).to_contain_text("Failing for 5 min")
        expect(page.locator(".pulse")).to_have_text("Degraded")
        assert server.ttl(rechecked) > 15
        stack.model.control(mode="ok")
        server.delete(rechecked)  # As if its time were up.
    expect(page.locator(".pulse")).to_have_text("Live")


def test_rejections_say_who_why_how_often_and_when_and_an_outage_is_none(page, visit, client, stack):
    root = client.create_session()
    sloppy, unlucky = (client.session(root.spawn_worker(goal)) for goal in ("Port tax.py", "Port cart.py"))
    sloppy.share_note([{"type": "FACT", "content": f"REJECTME {number}"} for number in range(3)])
    sloppy.share("RESULT", "REJECTME, all done")
    stack.model.control(mode="500")
    assert unlucky.share("FACT", "a.py imports b.py").rejected
    stack.model.control(mode="ok")
    admitted(unlucky.share("FACT", "a.py imports b.py"))
    page.set_viewport_size(PHONE)
    visit(f"/ui/boards/{root.id}")

    tab = page.get_by_role("link", name="Rejections 4")
    expect(tab).to_be_in_viewport()
    tab.click()

    told = r"Port tax.py4 rejectionsVague × 3 · last (just now|\d+ s ago).*Result form × 1"
    expect(page.locator(".rejected")).to_have_text([re.compile(told)])
    expect(region(page, "No verdict")).to_contain_text("did not answer 1 time")
    expect(page.locator("body")).not_to_contain_text("REJECTME")
    page.get_by_role("link", name="Port tax.py").click()
    expect(region(page, "Chosen task")).to_contain_text("Rejected notesVague × 3")


def test_link_signs_in_and_loses_its_key_and_the_view_survives_a_reload(page, visit, client, stack):
    root, worker = form_group(client, 1)
    worker.share_note(
        [
            {"type": "FACT", "content": "a.py reads (the) cache"},
            {"type": "FAIL", "content": "b.py broke (the) cache"},
            {"type": "FAIL", "content": "c.py timed out"},
        ]
    )

    visit(f"/ui/boards/{root.id}")
    expect(page.locator(".note")).to_have_count(3)
    assert page.url == f"{stack.url}/ui/boards/{root.id}"
    page.get_by_role("link", name="Dead ends").click()
    page.keyboard.press("/")
    page.keyboard.type("(THE")
    page.reload()

    expect(page.locator(".note .content")).to_have_text(["b.py broke (the) cache"])
    expect(page.get_by_role("searchbox")).to_have_value("(THE")


def test_board_shows_evidence_rejections_and_past_notes_and_retracts(page, visit, client):
    root, worker = form_group(client, 1)
    fact = admitted(worker.share("FACT", "a.py has 3 tests", ref=worker.record("collected 3 items")))
    worker.share("FACT", "REJECTME please")
    worker.share("RESULT", result("first"))
    worker.share("RESULT", result("second"))
    visit(f"/ui/boards/{root.id}")

    expect(region(page, "Facts")).to_contain_text("Grounded")
    expect(region(page, "Rejections by reason").locator("summary")).to_have_text(["Vague1"])
    page.get_by_text("Evidence", exact=True).click()
    expect(page.locator("pre")).to_have_text("collected 3 items")

    button(page, f"Retract n{fact}").click()
    confirm(page, "Retract")
    expect(page.locator(".note .content")).to_have_text(["second"])
    assert contents(root) == [result("second")]
    page.get_by_label("Show past notes").check()
    expect(page.locator(".note .badge")).to_have_text(["Superseded", "Retracted"])
    page.locator(".writer").first.click()
    expect(region(page, "Chosen task")).to_contain_text(str(worker.id))


# As WCAG defines it.
CONTRAST = """(element) => {
    const linear = (part) => (part <= 10 ? part / 3294.6 : ((part / 255 + 0.055) / 1.055) ** 2.4);
    const [text, ground] = ["color", "backgroundColor"].map((name) => {
        const [red, green, blue] = getComputedStyle(element)[name].match(/[0-9]+/g).map(linear);
        return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05;
    });
    return Math.max(text / ground, ground / text);
}"""


def test_claims_count_down_by_the_services_clock_and_a_match_in_a_key_can_be_read(page, visit, client):
    root, worker = form_group(client, 1)
    worker.share("CLAIM", "Working on tax.py", key="tax.py", ttl_seconds=600)
    page.clock.set_system_time(datetime(2040, 1, 1, tzinfo=UTC))

    visit(f"/ui/boards/{root.id}")

    timer = page.get_by_role("timer")
    expect(timer).to_have_text(re.compile(r"(10:00|[89]:\d\d) left"))
    expect(timer).not_to_have_text(timer.inner_text())
    page.get_by_role("searchbox").fill("tax")
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        assert page.locator(".key mark").evaluate(CONTRAST) >= 7


def test_update_keeps_focus_typed_text_and_open_evidence_and_an_outage_keeps_the_board(page, visit, client):
    root, worker = form_group(client, 1)
    worker.share("FACT", "cache.py is first", ref=worker.record("the log"))
    visit(f"/ui/boards/{root.id}")
    page.get_by_role("searchbox").fill("cache")
    region(page, "Best matches").get_by_text("Evidence", exact=True).click()
    expect(page.locator("pre")).to_have_text("the log")
    page.keyboard.press("/")

    page.context.set_offline(True)
    expect(page.get_by_role("alert")).to_contain_text("not answering")
    expect(page.locator(".note")).to_have_count(1)
    worker.share("FACT", "cache.py is second")
    page.context.set_offline(False)

    expect(page.locator(".note")).to_have_count(2)
    expect(page.get_by_role("alert")).to_have_count(0)
    expect(page.locator("pre")).to_be_visible()
    expect(page.get_by_role("searchbox")).to_be_focused()
    expect(page.get_by_role("searchbox")).to_have_value("cache")


def test_mission_shows_rounds_attempts_and_blockers_and_obeys_its_controls(page, visit, client, judge, stack):
    root = client.create_session()
    root.command("/mission Port it Rubric: It runs")
    judge.answer = verdict("needs_revision", "Refunds are untested.")
    report(client, root)
    judged(root)
    migrate = root.spawn_task("Migrate").task_id
    deploy = root.spawn_task("Deploy", parents=[migrate]).task_id
    take(client).end("failed", "No disk")
    take(client).worker_block("Which database?")
    visit(f"/ui/missions/{root.id}")

    expect(region(page, "Rounds")).to_contain_text(re.compile("Round 1Needs revision.*Refunds are untested"))
    page.get_by_role("link", name="Timeline").click()
    expect(page.locator(".lane")).to_have_count(3)
    chosen = region(page, "Chosen task")
    page.locator(".lane").nth(1).click()
    expect(chosen).to_contain_text("How it endedNo disk")
    page.get_by_role("link", name="Graph").click()
    expect(page.locator(".diagram path")).to_have_count(1)
    parent, child = (node.bounding_box() for node in page.locator(".diagram .node").all())
    assert parent["x"] + parent["width"] < child["x"]
    page.locator(".node[data-tone=warn]").click()
    expect(chosen).to_contain_text(re.compile("AsksWhich database.*1 of 3 used.*Needed byWaitingDeploy"))
    expect(chosen).to_contain_text("How it endedBlocked")
    chosen.get_by_role("button", name="Failed").click()
    expect(chosen).to_contain_text("How it endedNo disk")

    button(chosen, "Unblock").click()
    page.get_by_label("Answer for the worker").fill("Use staging.")
    confirm(page, "Unblock")
    assert sql(stack, "SELECT status, context FROM subtasks WHERE id = :id", id=migrate) == [
        ("ready", "Use staging.")
    ]
    expect(chosen).to_contain_text("Asked: Which database?Use staging.Unblocked by tester")

    button(chosen, "Cancel task").click()
    confirm(page, "Cancel task")
    expect(region(page, "Needs you")).to_contain_text("DeployHeld by Migrate (cancelled)")
    assert tasks(root)[deploy].held_by == [migrate]

    button(page, "Pause").click()
    expect(button(page, "Resume")).to_be_focused()
    assert root.mission().status == "paused"
    resuming = hold_back(page, "/page/mission")
    button(page, "Resume").dblclick()
    expect(button(page, "Resuming…")).to_be_disabled()
    page.keyboard.press("Enter")
    eventually(lambda: page.title() and resuming)[0].continue_()
    expect(page.locator(".heading .badge")).to_have_text("Active")
    # The second click of a slow double click, which finds Pause under the pointer.
    button(page, "Pause").dispatch_event("click", {"detail": 2})
    expect(button(page, "Pause")).to_be_enabled()
    assert (len(resuming), root.mission().status) == (1, "active")
    page.unroute_all()
    button(page, "Cancel mission").click()
    confirm(page, "Cancel mission")
    assert root.mission().status == "cancelled"


def test_work_that_outlives_its_root_is_running_and_is_steered_from_the_page(page, visit, client):
    root = client.create_session("Port orders")
    first, second = (root.spawn_task(goal).task_id for goal in ("Migrate", "Deploy"))
    take(client).worker_block("Which database?")
    take(client).worker_block("Which region?")
    root.end("completed")
    visit("/ui/")
    expect(page.locator(".fanout .badge")).to_have_text(["Work left", "2 stuck"])
    page.get_by_role("link", name="Port orders").click()

    button(page.locator(".stuck", has_text="Migrate"), "Unblock").click()
    page.get_by_label("Answer for the worker").fill("Use staging.")
    confirm(page, "Unblock")
    expect(page.locator(".stuck")).to_have_count(1)
    expect(region(page, "Needs you").locator(":focus")).to_have_count(1)
    page.locator(".stuck .name").click()
    button(page, "Cancel task").click()
    confirm(page, "Cancel task")

    assert [tasks(root)[each].status for each in (first, second)] == ["ready", "cancelled"]
    take(client).worker_complete("Migrated")
    expect(page.locator(".heading .badge")).to_have_text("Completed")


def test_focus_stays_near_a_row_that_a_poll_removed_while_its_dialog_was_open(page, visit, client):
    root = client.create_session()
    first, _ = (root.spawn_task(goal).task_id for goal in ("Migrate", "Deploy"))
    take(client).worker_block("Which database?")
    take(client).worker_block("Which region?")
    visit(f"/ui/missions/{root.id}")

    button(page.locator(".stuck", has_text="Migrate"), "Unblock").click()
    expect(dialog(page).locator("blockquote")).to_have_text("Which database?")
    root.cancel_task(first, "Not needed.")
    expect(page.locator(".stuck")).to_have_count(1)
    confirm(page, "Go back")

    expect(region(page, "Needs you").locator(":focus")).to_have_count(1)


def test_dialogs_quote_a_long_question_and_a_long_goal_whole(page, visit, client):
    root = client.create_session()
    goal, question = "Migrate the orders. " * 30 + "Then stop.", "Some context.\n" * 300 + "Which database?"
    task = root.spawn_task(goal).task_id
    take(client).worker_block(question)
    page.set_viewport_size(PHONE)
    visit(f"/ui/missions/{root.id}?task={task}")

    for verb, text in [("Unblock", question), ("Cancel task", goal)]:
        button(page, verb).click()
        expect(dialog(page).locator("blockquote")).to_have_text(text)
        expect(button(dialog(page), verb)).to_be_in_viewport()
        confirm(page, "Go back")


def test_action_whose_subject_has_changed_is_refused_and_the_dialog_says_why(page, visit, client):
    root = client.create_session()
    root.command("/mission Port it Rubric: It runs")
    task = root.spawn_task("Migrate").task_id
    take(client).worker_block("Which database?")
    visit(f"/ui/missions/{root.id}")

    button(page, "Unblock").click()
    expect(dialog(page)).to_contain_text("Which database?")
    page.get_by_label("Answer for the worker").fill("Use staging.")
    root.unblock_task(task, "Use the copy.")
    take(client).worker_block("May I drop the old tables?")
    refused(page, "Unblock", "It asks a new question.")
    expect(page.get_by_label("Answer for the worker")).to_have_value("Use staging.")
    assert tasks(root)[task].status == "blocked"
    confirm(page, "Go back")

    first = admitted(root.share("RESULT", result("first")))
    button(page, f"Retract n{first}").click()
    admitted(root.share("RESULT", result("second")))
    refused(page, "Retract", f"n{first} is already superseded")
    confirm(page, "Go back")

    button(page, "Cancel mission").click()
    root.command("/mission cancel")
    root.command("/mission Port the rest Rubric: It runs")
    refused(page, "Cancel mission", "another has started")
    assert root.mission().status == "active"


def test_dialog_closes_with_its_page_keeps_the_text_and_tells_the_outcome(page, visit, client, tenant):
    root = client.create_session("Port orders")
    task = root.spawn_task("Migrate").task_id
    take(client).worker_block("Which database?")
    answer, outcome = page.get_by_label("Answer for the worker"), page.locator("#toast")
    visit("/ui/")
    page.get_by_role("link", name="Port orders").click()

    button(page, "Unblock").click()
    answer.fill("Use staging.")
    page.go_back()
    expect(dialog(page)).to_have_count(0)
    page.go_forward()

    saving = hold_back(page, "/page/task")
    button(page, "Unblock").click()
    expect(answer).to_have_value("Use staging.")
    button(dialog(page), "Unblock").click()
    expect(button(dialog(page), "Unblock")).to_be_disabled()
    page.keyboard.press("Escape")
    eventually(lambda: page.title() and saving).pop().abort()
    expect(outcome).to_contain_text(re.compile("Unblock: The service is not answering.*typed is kept"))
    button(outcome, "Dismiss").click()

    button(page, "Unblock").click()
    button(dialog(page), "Unblock").click()
    # Signing out in another tab.
    page.evaluate("localStorage.clear(), dispatchEvent(new StorageEvent('storage'))")
    expect(page.get_by_label("API key")).to_be_visible()
    expect(dialog(page)).to_have_count(0)
    with toasting(page, "The task is unblocked."):
        eventually(lambda: page.title() and saving).pop().continue_()
    assert tasks(root)[task].status == "ready"


def test_unblocking_a_held_task_names_what_is_dropped_and_keeps_the_answer(page, visit, client):
    steps = {"schema": [], "migrate": ["schema"], "deploy": ["migrate"]}
    job = client.create_job(
        [{"name": name, "goal": "Do it", "after": after, "max_attempts": 1} for name, after in steps.items()]
    )
    take(client).end("failed", "No disk")
    chosen = region(page, "Chosen task")
    visit(f"/ui/missions/{job.id}")

    page.locator(".subtask").last.click()
    expect(chosen).to_contain_text("First causeFailedschemaNo disk")
    expect(button(chosen, "Unblock")).to_have_count(0)

    button(page, "Unblock").click()
    expect(dialog(page)).to_contain_text("migrate will go on without the work of:FailedschemaNo disk")
    dialog(page).get_by_role("link", name="schema").click()
    expect(chosen).to_be_focused()
    expect(chosen).to_contain_text("Why it failedNo disk")

    button(page, "Unblock").click()
    page.get_by_label("Answer for the worker").fill("  ")
    refused(page, "Unblock", "Write something")
    page.get_by_label("Answer for the worker").fill("The schema is there already.")
    confirm(page, "Unblock")
    expect(button(page, "Unblock")).to_have_count(0)  # The list moves up when its row goes.
    page.locator(".subtask").nth(1).click()
    expect(chosen).to_contain_text("Went on without schemaThe schema is there already.Unblocked by tester")


def test_job_shows_a_live_log_and_the_wait_for_the_check_and_is_told_and_retried(
    page, visit, client, start, tmp_path
):
    goal = f"echo Reading; {until('go')} printf '\\033[32mEdited\\033[0m'"
    job = client.create_job([{"name": "tax", "goal": goal, "max_attempts": 1}], needs_check=True)
    check = f"test -e go || exit; {until('judge')} echo 1 failed; false"
    runner = start("--until-idle", "--check", check, *SCRIPT)
    chosen = region(page, "Chosen task")
    visit(f"/ui/missions/{job.id}")
    page.locator(".subtask").click()

    expect(chosen.locator(".log")).to_have_text("Reading")
    expect(chosen.locator(".log")).to_be_in_viewport(ratio=1)
    (tmp_path / "go").touch()
    expect(chosen.locator(".log")).to_have_text("Reading Edited")
    expect(page.locator(".subtask .badge")).to_have_text("Awaiting check")
    (tmp_path / "judge").touch()
    expect(chosen.locator(".check-run")).to_contain_text(re.compile("Exit status 1.*1 failed", re.DOTALL))
    expect(chosen.locator(".titled .badge")).to_have_text("Failed")

    button(chosen, "Tell").click()
    page.get_by_label("Message").fill("Round half to even.")
    page.get_by_label("Retry it too").uncheck()
    confirm(page, "Tell")
    expect(chosen).to_contain_text("Messages from the operatorRound half to even.")
    runner.wait(60)  # Or it could fail the task again before the page has looked.
    button(chosen, "Retry").click()
    confirm(page, "Retry")
    expect(chosen.locator(".titled .badge")).to_have_text("Ready")


def test_built_in_agents_history_is_its_log_and_all_failures_are_retried_at_once(page, visit, client):
    root = client.create_session()
    first, _ = (root.spawn_task(goal, max_attempts=1).task_id for goal in ("Port tax.py", "Port cart.py"))
    worker, calls = take(client), [{"function": {"name": "shell", "arguments": "ls"}}]
    for message in ({"role": "user", "content": "Go"}, {"role": "assistant", "tool_calls": calls}, "rubbish"):
        worker.append_event("agent.message", {"message": message})
    for attempt in (worker, take(client)):
        attempt.end("failed", "No disk")
    visit(f"/ui/missions/{root.id}?task={first}")

    expect(page.locator(".log")).to_have_text("> shell ls")
    button(page, "Retry all failed").click()
    with toasting(page, "Reopened 2 tasks."):
        confirm(page, "Retry all failed")

    expect(page.locator(".subtask .badge")).to_have_text(["Ready", "Ready"])


def test_read_key_sees_attempts_schedules_and_topics_and_is_offered_no_control(page, client, stack, tenant):
    names, commit = ("tax", "cart", "refunds", "orders"), "4be91c0" + "0" * 33
    lines = [{"name": name, "goal": f"Port {name}.py", "max_attempts": 1} for name in names]
    client.add_schedule("nightly", lines, cron="0 0 29 2 *", needs_check=True, merge_into="agents")
    job = client.run_schedule("nightly")
    landed, failed, also_failed, asking = (
        Leased(client, {"has_check": True, "merge_into": "agents"}) for _ in names
    )
    wrong = admitted(landed.session.share("FACT", "tax.py rounds up"))
    grounded(failed.session, "tax.py rounds half to even", corrects=wrong)
    landed.start_landing(commit)
    landed.finish("done", commit=commit, usage={"tokens": 12_000, "cost": 0.25})
    failed.finish("failed", diff="--- a/cart.py\n+++ b/cart.py\n--- old\n+new\n", usage={"cost": 0.5})
    also_failed.finish("failed")
    asking.session.worker_block("Which database?")
    mission = client.create_session("Port orders")
    mission.command("/mission Port it Rubric: It runs")
    chosen, controls = region(page, "Chosen task"), page.locator("main button:not(.attempt *)")
    page.goto(f"/ui/schedules#key={stack.new_key(tenant, 'wall', 'read')}")

    expect(page.locator(".fanout")).to_contain_text(re.compile("nightly.*Next run.*Stalled.*2 failed"))
    page.locator(".runs a").click()
    expect(region(page, "Progress")).to_contain_text(re.compile(r"1 of 4.*12KCost\$0.75Lands onagents"))
    expect(page.locator(".stuck, .cause")).to_have_count(2)
    expect(controls).to_have_count(0)
    page.locator(".subtask", has_text="Checked4be91c0").click()
    expect(chosen).to_contain_text(re.compile(rf"12K tokens\$0.25CheckPassed.*{commit}", re.DOTALL))
    page.locator(".subtask", has_text="cart").click()
    chosen.get_by_text("What it changed").click()
    expect(chosen.locator("[data-line=added]")).to_have_text("+new")
    expect(chosen.locator("[data-line=removed]")).to_have_text("--- old")
    expect(controls).to_have_text(["Close"])

    go(page, f"/ui/boards/{job.id}")
    expect(page.locator(".note")).to_contain_text("Was: tax.py rounds up")
    page.get_by_text("Evidence", exact=True).click()
    expect(page.locator("pre")).to_contain_text("$ look")
    expect(controls).to_have_count(0)
    page.get_by_role("link", name=f"Corrects n{wrong}").click()
    expect(page.locator(".note .badge")).to_have_text(["Corrected"])

    page.get_by_role("link", name="Topics").click()
    page.get_by_role("link", name="nightly").click()
    expect(page.locator(".note .content")).to_have_text(["tax.py rounds half to even"])
    expect(controls).to_have_count(0)
    page.get_by_role("searchbox").fill("invoices")
    expect(page.get_by_text("No note matches")).to_be_visible()
    go(page, f"/ui/missions/{mission.id}")
    expect(region(page, "Rounds")).to_be_visible()
    expect(controls).to_have_count(0)


def test_large_board_is_counted_filtered_and_searched_whole_with_its_past(page, visit, client, stack):
    root, writer = rolling_group(client, "Write")
    texts = ["svc7 calls parseRow twice", "svc2 is slow in parse_row", "svc20 has no tests"]
    wrong = writer.share_note([{"type": "FACT", "content": text} for text in texts]).admitted[-1].id
    admitted(writer.share("FAIL", "Warming did not help"))
    admitted(writer.share("FAIL", "A larger cache did not help"))
    flood(writer, 320)
    ended = "board_id, writer_id, writer_label, type, created_at, posted_at"
    copies = f"SELECT {ended}, 'Old news', n, 'superseded', now() FROM notes, generate_series(1, 1100) n"
    columns = f"{ended}, content, digest, status, ended_at"
    sql(stack, f"INSERT INTO notes ({columns}) {copies} WHERE id = :id", id=wrong)
    root.retract_note(wrong)
    types, notes = page.get_by_label("Type of note"), page.locator(".note .content")
    visit(f"/ui/boards/{root.id}")

    expect(types).to_have_text("All 324Results 0Claims 0Dead ends 2Facts 322")
    page.get_by_role("link", name="Next").click()
    expect(notes).to_have_count(124)
    page.get_by_role("link", name="Dead ends").click()
    expect(notes).to_have_count(2)
    page.get_by_role("searchbox").fill("cache seconds")
    expect(notes).to_have_text(["A larger cache did not help"])
    page.get_by_role("link", name="All").click()
    for query, found in [("svc7 parse_row", texts[:2]), ("svc2", texts[1:2])]:
        page.get_by_role("searchbox").fill(query)
        expect(notes).to_have_text(found)

    go(page, f"/ui/boards/{root.id}?past=1&type=FACT")
    expect(notes.first).to_have_text(texts[2])
    sql(stack, "UPDATE notes SET ended_at = now() - interval '1 day' WHERE id = :id", id=wrong)
    page.get_by_role("searchbox").fill("svc20")
    expect(notes).to_have_text(texts[2:])


def test_remembered_note_is_followed_across_runs_and_forgotten_with_its_twins(page, visit, client):
    runs = [rolling_group(client, "Write", topic="billing") for _ in range(3)]
    (first, early), (second, late), (_, last) = runs
    wrong, twin = (admitted(writer.share("FACT", "tax.py is frozen")) for writer in (early, late))
    stale = admitted(early.share("FACT", "cart.py rounds up"))
    retracted, _ = (admitted(writer.share("FAIL", "Mocking the clock hung")) for writer in (late, last))
    grounded(late, "cart.py rounds half to even", corrects=stale)
    admitted(early.share("FACT", "docs.py is generated"))
    first.end("completed")
    notes = page.locator(".note .content")
    visit(f"/ui/boards/{second.id}")

    button(page, f"Retract n{retracted}").click()
    confirm(page, "Retract")
    expect(button(page, f"Retract n{retracted}")).to_have_count(0)  # The notes below it move up.
    page.get_by_role("link", name=f"Corrects n{stale}").click()
    expect(page.locator(".note")).to_have_text([re.compile("cart.py rounds up.*From Nightly.*Corrected")])
    page.get_by_role("searchbox").fill("docs.py")
    page.get_by_role("button", name="Forget").click()
    confirm(page, "Forget")
    expect(page.get_by_text("No note matches")).to_be_visible()

    page.get_by_role("link", name="billing").click()
    expect(notes).to_have_text(["cart.py rounds half to even", "tax.py is frozen"])
    expect(button(page, f"Forget n{twin}")).to_be_visible()
    page.get_by_role("link", name=f"Corrects n{stale}").click()
    expect(notes).to_have_text(["cart.py rounds up"])

    go(page, f"/ui/boards/{first.id}")
    button(page, f"Forget n{wrong}").click()
    confirm(page, "Forget")
    assert contents(second) == ["cart.py rounds half to even"]
    go(page, "/ui/topics/notes?name=billing")
    expect(notes).to_have_text(["cart.py rounds half to even"])


def test_mission_whose_process_has_stopped_needs_a_person_with_the_reason_and_the_command(
    page, visit, client, stack
):
    root = client.create_session("Port orders")
    root.command("/mission Port it Rubric: It runs")
    hold = {"holder": str(uuid4()), "seconds": 600}
    client.invoke(ops.HOLD_MISSION, root.id, hold)
    root.command("/mission pause", reason="The model gave no answer.")
    visit(f"/ui/missions/{root.id}")
    pressing, needing = hold_back(page, "/page/mission"), region(page, "Needs you")
    command = f"fanboard mission --resume {root.id}"

    button(page, "Resume").click()
    client.invoke(ops.HOLD_MISSION, root.id, hold | {"seconds": 0})
    # A stall counts as an outage, during which a hold that ends just now does not lapse.
    sql(stack, "UPDATE boards SET held_until = held_until - interval '1 minute' WHERE id = :id", id=root.id)
    eventually(lambda: page.title() and pressing)[0].continue_()

    expect(page.locator("#toast")).to_contain_text(command)
    expect(needing).to_contain_text(re.compile(f"The model gave no answer.*{command}"))
    expect(button(page, "Resume")).to_have_count(0)
    go(page, "/ui/")
    expect(needing).to_contain_text(re.compile(f"Port ordersPaused.*The model gave no answer.*{command}"))
    root.command("/mission resume")
    expect(needing.locator(".badge")).to_have_text("No coordinator")
    client.invoke(ops.HOLD_MISSION, root.id, hold)
    expect(region(page, "Running")).to_contain_text("Port ordersActive")


def test_long_message_is_counted_and_never_cut_and_a_blocked_task_is_unblocked_by_it(page, visit, client):
    root = client.create_session()
    task = root.spawn_task("Migrate").task_id
    take(client).worker_block("Which database?")
    visit(f"/ui/missions/{root.id}?task={task}")

    button(page, "Tell").click()
    page.keyboard.insert_text("🙂" * 2001)
    expect(dialog(page)).to_contain_text("2,001 of 2,000 characters: 1 too many")
    expect(page.get_by_label("Unblock it too")).to_be_checked()
    refused(page, "Tell", "Shorten it")
    page.get_by_label("Message").fill("🙂" * 2000)
    confirm(page, "Tell")

    assert take(client).worker_context().context == "🙂" * 2000


def test_ledger_gives_the_current_reason_searches_units_and_leads_from_a_match_to_its_unit(
    page, visit, client
):
    unit_id = "../orders?x#1"
    record_unit(client, unit_id, "orders")
    record_unit(client, "refunds#10", "refunds")
    for revision in range(2, 23):
        change = {"status": "active" if revision < 22 else "blocked", "reason": f"Reason {revision}"}
        ledger(client, "setUnitStatus", id=unit_id, expectedRevision=revision, **change)
    (log,) = ledger(client, "searchArtifacts", query="of refunds")["items"]
    for number in range(20):
        pin = {"artifactId": log["id"], "kind": "blocker", "description": f"Evidence {number}"}
        ledger(client, "createBookmark", unitId=unit_id, **pin)
    visit("/ui/ledger")

    searches = {"ORDERS": "ordersBlockedReason 22", "#10": "refunds", "#1": "orders"}
    for query, found in (searches | {"refunds": "refunds", "reason 22": "orders"}).items():
        page.get_by_role("searchbox").fill(query)
        expect(page.locator(".rows > li")).to_have_text([re.compile(found)])

    page.get_by_role("link", name="Artifacts").click()
    page.get_by_placeholder("Provider").fill("Codex")
    page.get_by_role("searchbox").fill("OF REFUNDS")
    page.keyboard.press("Enter")
    expect(page.locator(".excerpt")).to_have_text(["Log of refunds"])
    expect(page.locator(".excerpt mark")).to_have_text("of refunds")

    page.get_by_role("link", name="Pinned to: orders").click()
    page.reload()
    expect(page.locator(".heading")).to_contain_text("BlockedReason 22")
    expect(region(page, "Terms")).to_contain_text("Leadcodex:orders")
    expect(region(page, "Bookmarks").locator(".prose").first).to_have_text("Evidence 19")
    region(page, "Bookmarks").get_by_role("link", name="Next").click()
    expect(region(page, "Bookmarks").locator("li")).to_have_count(1)
    region(page, "Bookmarks").locator("summary").click()
    expect(page.locator("pre")).to_have_text("Log of orders")
    region(page, "History").get_by_role("link", name="Next").click()
    expect(region(page, "History").locator("b")).to_have_text(["Status", "Status", "Created"])


# Links within a sentence are left out, as WCAG leaves them out.
SMALL_TARGETS = """() => [...document.querySelectorAll("a:not(p a), button, summary, .check, [type=search]")]
    .filter((each) => each.checkVisibility({ visibilityProperty: true }) && each.offsetHeight < 44)
    .map((each) => each.outerHTML)"""
CUT_OFF = """() => [...document.querySelectorAll("nav a")]
    .filter((each) => each.getBoundingClientRect().right > each.parentNode.getBoundingClientRect().right + 1)
    .map((each) => each.outerHTML)"""


def test_on_a_phone_no_view_overflows_or_has_a_small_target_and_markup_stays_text(page, visit, client):
    text = MARKUP + "w" * 60
    root = client.create_session(text, board={"topic": text})
    root.command(f"/mission {text} Rubric: {text}")
    task = root.spawn_task(text).task_id
    attempt = Leased(client, {"has_check": True})
    grounded(attempt.session, text)
    attempt.session.share("FACT", "REJECTME")
    attempt.say(ops.APPEND_LOG, text=text)
    attempt.session.worker_block(text)
    client.add_schedule(text, [{"name": "a", "goal": "Go"}], cron="0 0 29 2 *")
    record_unit(client, "unit", text)
    job = night(client, text)
    client.run_schedule(text)
    page.set_viewport_size(PHONE)
    visit("/ui/")
    expect(region(page, "Health")).to_be_visible()

    work = [f"missions/{root.id}{choice}" for choice in ("", "?as=timeline", f"?task={task}")]
    fanout = [f"boards/{root.id}", f"rejections/{root.id}", *work, f"missions/{job.id}", f"review/{job.id}"]
    for view in ["", *fanout, "schedules", "topics", "ledger", "ledger/unit?id=unit", "ledger/artifacts"]:
        go(page, f"/ui/{view}")
        expect(page.locator(".log" if "task=" in view else "main")).to_contain_text(text)
        if "as=timeline" in view:  # The list stays on show until the timeline has loaded.
            expect(page.locator(".lane")).to_be_visible()
        assert page.locator("main img, #mine").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"], view
        assert page.evaluate(SMALL_TARGETS) + page.evaluate(CUT_OFF) == [], view


def test_address_that_leads_nowhere_gets_a_plain_message(page, visit, client):
    root, _ = form_group(client, 1)
    record_unit(client, "unit", "orders")
    visit("/ui/")
    expect(page.locator(".fanout")).to_have_count(1)

    past_the_end, not_right = "past the end of the list", "This address is not right"
    for address, message in [
        ("/ui/?offset=30", past_the_end),
        ("/ui/ledger?status=foo", not_right),
        ("/ui/ledger/artifacts?offset=99999999999999999999", past_the_end),
        (f"/ui/boards/{root.id}?type=foo", not_right),
        (f"/ui/missions/{root.id}?task=foo", "no task with that id"),
        (f"/ui/missions/{root.id}?offset=50", past_the_end),
        ("/ui/ledger/unit", not_right),
        ("/ui/ledger?offset=20", past_the_end),
    ]:
        go(page, address)
        expect(page.locator("main")).to_contain_text(message)
    page.get_by_role("link", name="Go to the first page").click()
    expect(page.get_by_role("link", name="orders")).to_be_visible()


def test_address_with_a_mangled_attempt_still_shows_its_task(page, visit, client):
    root = client.create_session()
    task = root.spawn_task("Migrate").task_id
    take(client).worker_complete("Moved 40 rows")

    visit(f"/ui/missions/{root.id}?task={task}&attempt=foo")

    expect(page.get_by_label("Chosen task")).to_contain_text("Attempts (1 of")


def test_missing_fanout_and_revoked_key_are_explained(page, visit, stack, tenant):
    visit(f"/ui/boards/{uuid4()}")
    expect(page.get_by_role("alert")).to_contain_text("There is no session")
    page.get_by_role("link", name="Go to the overview").click()
    expect(page.get_by_text("Nothing is running")).to_be_visible()

    sql(stack, "UPDATE credentials SET revoked_at = now() WHERE tenant_id = :id", id=tenant.id)
    go(page, "/ui/schedules")

    expect(page.get_by_role("alert")).to_contain_text("no longer valid")


def test_300_tasks_are_searched_filtered_told_apart_and_walked_by_keyboard(page, visit, client):
    root = client.create_session()
    goals = [f"Annotate module with types, in the file shop/part{number}.py" for number in range(300)]
    at_once(root.spawn_task, goals)
    for _ in range(2):
        take(client)
    rows, chosen = page.locator(".subtask"), region(page, "Chosen task")
    visit(f"/ui/missions/{root.id}")

    rows.first.focus()
    for key in ("End", "ArrowUp", "Enter"):
        page.keyboard.press(key)
    expect(chosen).to_be_focused()
    expect(chosen).to_contain_text(str(root.list_tasks().tasks[48].task_id))
    page.keyboard.press("Escape")
    expect(rows.nth(48)).to_be_focused()
    expect(rows.nth(48)).to_be_in_viewport()
    page.get_by_role("link", name="Next").click()
    expect(page.get_by_role("link", name="Previous")).to_be_attached()
    expect(rows.first).to_contain_text(root.list_tasks().tasks[50].goal)
    expect(rows.first).to_be_in_viewport()
    page.keyboard.press("Tab")
    expect(rows.first).to_be_focused()

    page.keyboard.press("/")
    page.keyboard.type("PART17.py types")
    expect(rows.locator(".goal")).to_have_text([goals[17]])
    page.get_by_role("searchbox").fill("part29")
    expect(rows).to_have_count(11)
    page.get_by_role("searchbox").clear()
    page.get_by_role("link", name="Running 2").click()
    expect(rows).to_have_count(2)
    take(client).worker_block("Which types?")
    expect(region(page, "Tasks").get_by_label("Status")).to_contain_text("All 300Blocked 1Running 2Ready 297")
    page.get_by_role("link", name="Timeline").click()
    expect(page.locator(".lane .goal")).to_have_text([re.compile(r"^…file shop/part\d+\.py$")] * 2)
