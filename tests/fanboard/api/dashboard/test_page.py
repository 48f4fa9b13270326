"""The page, in Chromium."""

import re
from datetime import UTC, datetime
from uuid import uuid4

from playwright.sync_api import expect

from tests.groups import admitted, at_once, contents, form_group, result, sql
from tests.rolling import flood, grounded, rolling_group
from tests.work import judged, report, take, tasks, verdict

MARKUP = "<img src=x onerror=alert(1)><b id=mine>bold</b>"


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def region(page, name):
    return page.get_by_role("region", name=name, exact=True)


def confirm(page, verb):
    button(page.get_by_role("dialog"), verb).click()
    expect(page.get_by_role("dialog")).to_have_count(0)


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


def test_overview_shows_health_and_leads_to_what_is_stuck(page, visit, client):
    root = client.create_session("Port orders")
    root.command("/mission Port it Rubric: It runs")
    root.spawn_task("Migrate")
    take(client).worker_block("Which database?")

    visit("/ui/")

    expect(region(page, "Health")).to_contain_text(
        re.compile("Queue.*Verifier.*openai/stub.*Last sweep.*Cost")
    )
    expect(page.locator(".fanout .badge")).to_have_text(["Active", "1 stuck"])
    page.get_by_role("link", name="1 stuck").click()
    expect(region(page, "Needs you")).to_contain_text("Which database?")
    page.go_back()
    expect(page).to_have_title("Overview · Fanboard")


def test_verifier_tile_shows_a_failure_from_before_the_visit_until_a_verdict(page, visit, client, stack):
    _, worker = form_group(client, 1)
    stack.model.control(mode="500")
    assert worker.share("FACT", "a.py imports b.py").rejected

    visit("/ui/")

    tile = page.locator(".tile", has_text="Verifier")
    expect(tile).to_have_attribute("data-tone", "bad")
    expect(tile).to_contain_text("The call to openai/stub failed")
    stack.model.control(mode="ok")
    admitted(worker.share("FACT", "a.py imports b.py"))
    expect(tile).to_have_attribute("data-tone", "good")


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
    expect(region(page, "Rejections").locator("summary")).to_have_text(["Vague1"])
    page.get_by_text("Evidence", exact=True).click()
    expect(page.locator("pre")).to_have_text("collected 3 items")

    button(page, f"Retract n{fact}").click()
    confirm(page, "Retract")
    expect(page.locator(".note .content")).to_have_text(["second"])
    assert contents(root) == [result("second")]
    page.get_by_label("Show past notes").check()
    expect(page.locator(".note .badge")).to_have_text(["Superseded", "Retracted"])


def test_claims_count_down_by_the_services_clock(page, visit, client):
    root, worker = form_group(client, 1)
    worker.share("CLAIM", "Working on a.py", ttl_seconds=600)
    page.clock.set_system_time(datetime(2040, 1, 1, tzinfo=UTC))

    visit(f"/ui/boards/{root.id}")

    timer = page.get_by_role("timer")
    expect(timer).to_have_text(re.compile(r"(10:00|[89]:\d\d) left"))
    expect(timer).not_to_have_text(timer.inner_text())


def test_update_keeps_focus_typed_text_and_open_evidence_and_an_outage_keeps_the_board(page, visit, client):
    root, worker = form_group(client, 1)
    worker.share("FACT", "cache.py is first", ref=worker.record("the log"))
    visit(f"/ui/boards/{root.id}")
    page.get_by_text("Evidence", exact=True).click()
    page.get_by_role("searchbox").press_sequentially("cache")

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
    expect(page.locator(".lane")).to_have_count(3)
    expect(page.locator(".diagram path")).to_have_count(1)
    parent, child = (node.bounding_box() for node in page.locator(".diagram .node").all())
    assert parent["x"] + parent["width"] < child["x"]
    page.locator(".node[data-tone=warn]").click()
    chosen = region(page, "Chosen subtask")
    expect(chosen).to_contain_text(re.compile("BlocksWaitingDeploy.*1 of 3 used.*No disk"))

    button(chosen, "Unblock").click()
    page.get_by_label("Context for the worker").fill("Use staging.")
    confirm(page, "Unblock")
    assert sql(stack, "SELECT status, context FROM subtasks WHERE id = :id", id=migrate) == [
        ("ready", "Use staging.")
    ]

    button(chosen, "Cancel subtask").click()
    confirm(page, "Cancel subtask")
    expect(region(page, "Needs you")).to_contain_text("DeployHeld by Migrate (cancelled)")
    assert tasks(root)[deploy].held_by == [migrate]

    button(page, "Pause").click()
    expect(button(page, "Resume")).to_be_focused()
    assert root.mission().status == "paused"
    page.keyboard.press("Enter")
    expect(page.locator(".heading .badge")).to_have_text("Active")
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
    page.get_by_role("link", name="2 stuck").click()

    button(page.locator(".stuck", has_text="Migrate"), "Unblock").click()
    confirm(page, "Unblock")
    button(page.locator(".stuck", has_text="Deploy"), "Cancel subtask").click()
    confirm(page, "Cancel subtask")

    assert [tasks(root)[each].status for each in (first, second)] == ["ready", "cancelled"]
    take(client).worker_complete("Migrated")
    expect(page.locator(".heading .badge")).to_have_text("Completed")


def test_dialogs_quote_a_long_question_and_a_long_goal_whole(page, visit, client):
    root = client.create_session()
    goal, question = "Migrate the orders. " * 30 + "Then stop.", "Some context.\n" * 300 + "Which database?"
    root.spawn_task(goal)
    take(client).worker_block(question)
    page.set_viewport_size({"width": 360, "height": 700})
    visit(f"/ui/missions/{root.id}")

    for verb, text in [("Unblock", question), ("Cancel subtask", goal)]:
        button(page, verb).click()
        dialog = page.get_by_role("dialog")
        expect(dialog.locator("blockquote")).to_have_text(text)
        expect(button(dialog, verb)).to_be_in_viewport()
        button(dialog, "Go back").click()
        expect(dialog).to_have_count(0)


def test_refused_action_says_why_and_keeps_what_was_typed(page, visit, client):
    root = client.create_session()
    task = root.spawn_task("Migrate").task_id
    take(client).worker_block("Which database?")
    visit(f"/ui/missions/{root.id}")
    button(page, "Unblock").click()
    page.get_by_label("Context for the worker").fill("Use staging.")

    root.cancel_task(task)
    button(page.get_by_role("dialog"), "Unblock").click()

    expect(page.get_by_role("alert")).to_contain_text("is cancelled, not blocked")
    expect(page.get_by_label("Context for the worker")).to_have_value("Use staging.")


def test_search_of_a_large_rolling_board_finds_its_older_notes(page, visit, client):
    root, writer = rolling_group(client, "Write")
    wrong = writer.share("FACT", "db/pool.py sets the pool size to 10").admitted[0].id
    grounded(writer, "db/pool.py sets the pool size to 50", corrects=wrong)
    flood(writer, 301)
    visit(f"/ui/boards/{root.id}")

    expect(page.get_by_text("Search to find 2 older notes.")).to_be_visible()
    page.get_by_role("searchbox").press_sequentially("pool size")

    expect(page.locator(".note .content")).to_have_text(["db/pool.py sets the pool size to 50"])
    expect(page.locator(".note")).to_contain_text(f"Corrects n{wrong}")


def test_ledger_shows_a_unit_of_any_id_and_searches_artifacts(page, visit, client):
    record_unit(client, "../orders?x#1", "orders")
    record_unit(client, "refunds", "refunds")
    visit("/ui/ledger")

    page.get_by_role("link", name="orders").click()
    page.reload()
    expect(region(page, "Terms")).to_contain_text("Leadcodex:orders")
    expect(region(page, "History").locator("b")).to_have_text(["Created", "Status"])
    region(page, "Bookmarks").get_by_text("Evidence").click()
    expect(page.locator("pre")).to_have_text("Log of orders")

    page.go_back()
    page.get_by_role("link", name="Artifacts").click()
    page.get_by_role("searchbox").fill("OF REFUNDS")
    page.keyboard.press("Enter")
    expect(page.locator(".rows .name")).to_have_text(["refunds"])


def test_markup_stays_text_in_every_view_and_none_overflows_a_phone(page, visit, client):
    text = MARKUP + "w" * 60
    root = client.create_session(text)
    root.command(f"/mission {text} Rubric: {text}")
    task = root.spawn_task(text).task_id
    worker = take(client)
    admitted(worker.share("FACT", text))
    worker.worker_block(text)
    record_unit(client, "unit", text)
    page.set_viewport_size({"width": 360, "height": 700})
    visit("/ui/")
    expect(region(page, "Health")).to_be_visible()

    fanout = [f"boards/{root.id}", f"missions/{root.id}?task={task}"]
    for view in ["", *fanout, "ledger", "ledger/unit?id=unit", "ledger/artifacts"]:
        page.evaluate("to => import('/ui/static/js/address.js').then(({ go }) => go(to))", f"/ui/{view}")
        expect(page.locator("main")).to_contain_text(text)
        assert page.locator("main img, #mine").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, view


def test_missing_fanout_and_revoked_key_are_explained(page, visit, stack, tenant):
    visit(f"/ui/boards/{uuid4()}")
    expect(page.get_by_role("alert")).to_contain_text("There is no session")

    sql(stack, "UPDATE credentials SET revoked_at = now() WHERE tenant_id = :id", id=tenant.id)
    page.get_by_role("link", name="Go to the overview").click()

    expect(page.get_by_role("alert")).to_contain_text("no longer valid")


def test_300_notes_and_500_workers_are_all_shown_and_walked_by_keyboard(page, visit, client):
    root, worker, *_ = form_group(client, 500)
    facts = [{"type": "FACT", "content": f"module_{number}.py has no tests"} for number in range(300)]
    at_once(lambda start: worker.share_note(facts[start : start + 20]), range(0, 300, 20))

    visit(f"/ui/boards/{root.id}")
    expect(page.locator(".note")).to_have_count(300)
    page.get_by_role("link", name="Subtasks 500").click()
    expect(page.locator(".node")).to_have_count(500)
    expect(page.locator(".lane")).to_have_count(500)

    page.locator(".node").first.focus()
    for key in ("End", "ArrowLeft", "Enter"):
        page.keyboard.press(key)
    expect(region(page, "Chosen subtask")).to_contain_text(str(root.list_tasks().tasks[-2].task_id))
    expect(page.locator(".node").nth(498)).to_be_focused()
