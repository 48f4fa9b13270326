"""A job's page and the review of its doubted changes, in Chromium."""

import re

import pytest
from playwright.sync_api import expect

from tests.browser import button, confirm, dialog, go, refused, region, toasting
from tests.night import NO_STUBS, RUNNER, doubt, fail, job_of, night
from tests.work import Leased, take

pytestmark = pytest.mark.long


def statuses(job, *names):
    return [task.status for task in job.all_tasks() if task.name in names]


def test_page_has_the_whole_night_and_one_cause_is_told_and_retried(page, visit, client):
    job = night(client)
    visit(f"/ui/missions/{job.id}")

    for name, said in {
        "Progress": r"2 of 11Proven1.*\$2.50 of \$5.00.*1 landing.*3 doubted",
        "Needs you": "3 changes to review.*usersMay a user's id be None",
        "Causes of failure": "2 tasks.*stubs not installed.*Such as mod_10.*1 task.*KeyError",
        "What was proven": "1 proven.*1 only kept the check passing.*mypy.*pytest",
        "Landing queue": "1 change waiting to land on agents.*testing 1 change.*usually takes 10 min",
        "Flaky runs": "on 1 tree.*test_clock timed out",
        "Lessons given": "stubs not installed.*Given to 1 attempt: 0 done, 1 met it again",
        "In the repository": f"fanboard split {job.id} --by folder.*fanboard drop",
    }.items():
        expect(region(page, name)).to_contain_text(re.compile(said))
    assert {task.cause for task in job.all_tasks(status="failed")} == set(
        page.locator(".cause code").all_inner_texts()
    )

    page.get_by_role("link", name="2 tasks").click()
    expect(page.locator(".subtask b")).to_have_text(["mod_10", "mod_11"])
    button(page.locator(".cause").first, "Tell").click()
    expect(dialog(page)).to_contain_text("2 failed tasks with this cause")
    page.get_by_label("Message").fill("The stubs are installed now.")
    with toasting(page, "Told 2 tasks. Reopened 2 tasks."):
        confirm(page, "Tell")
    assert statuses(job, "mod_10", "mod_11", "stock") == ["ready", "ready", "failed"]
    assert Leased(client, RUNNER).session.worker_context().operator_messages == [
        "The stubs are installed now."
    ]

    expect(page.locator(".cause")).to_have_count(1)
    page.get_by_role("link", name="stock").click()
    expect(page.locator(".chosen .output mark")).to_have_text("KeyError: 'warehouse'")
    expect(page.locator(".chosen .output mark")).to_be_in_viewport(ratio=1)


def test_doubted_changes_are_marked_and_decided_one_after_another_by_keyboard(page, visit, client):
    job, change = night(client), region(page, "Doubted change")

    def press(key, then):
        page.keyboard.press(key)
        expect(change.locator(".titled .line")).to_have_text(then)

    visit(f"/ui/missions/{job.id}")
    expect(region(page, "Needs you")).to_be_visible()
    press("r", "orders1 of 3")
    marked = ["+    return amount  # type: ignore", "-strict = true", "+strict = false"]
    assert change.locator(".diff mark").all_inner_texts() == marked
    press("k", "prices3 of 3")
    press("j", "orders1 of 3")

    page.keyboard.press("a")
    page.keyboard.down("Enter")
    expect(change.locator(".titled .line")).to_have_text("refunds1 of 2")
    page.keyboard.down("Enter")  # It is still held.
    page.keyboard.up("Enter")
    expect(dialog(page)).to_have_count(0)
    page.keyboard.press("s")
    page.keyboard.type("Use Decimal.")
    press("Control+Enter", "prices1 of 1")
    expect(dialog(page)).to_have_count(0)
    accepted, sent_back = (Leased(client, RUNNER) for _ in range(2))
    assert (bool(accepted.work.accepted), sent_back.work.accepted) == (True, None)
    assert sent_back.session.worker_context().context == "Use Decimal."

    page.keyboard.press("a")
    job.retry(client.find_task("prices").task.task_id)
    doubt(client)
    refused(page, "Accept", "It has another doubted change.")
    confirm(page, "Go back")
    job.cancel_task(client.find_task("prices").task.task_id)
    expect(page.get_by_text("No change waits for you")).to_be_visible()


def test_changed_line_that_looks_like_a_files_header_hides_no_doubted_line(page, visit, client):
    job, attempt = job_of(client, ["tax"]), Leased(client, RUNNER)
    header = "diff --git a/tax.py b/tax.py\n--- a/tax.py\n+++ b/tax.py\n@@ -1 +1,2 @@\n"
    doubts = [{"text": "It adds a suppression.", "path": "tax.py", "lines": [2]}]
    attempt.finish("doubted", "Doubted", doubts=doubts, diff=f"{header}--- a/old\n+++ b/new\n+x  # noqa\n")
    visit(f"/ui/review/{job.id}")

    expect(page.locator(".diff [data-line=removed]")).to_have_text("--- a/old")
    expect(page.locator(".diff [data-line=added]")).to_have_text(["+++ b/new", "+x  # noqa"])
    expect(page.locator(".diff mark")).to_have_text("+x  # noqa")


def test_job_is_paused_resumed_given_a_larger_budget_and_cancelled(page, visit, client):
    job = job_of(client, [f"t{number}" for number in range(40)], budget={"amount": 1, "unit": "dollars"})
    running, badge = take(client), page.locator(".heading .badge")
    visit(f"/ui/missions/{job.id}")

    button(page, "Pause").click()
    expect(region(page, "Needs you")).to_contain_text("paused by tester")
    assert client.take_work() is None
    button(page, "Resume").click()
    expect(badge).to_have_text("Active")

    fail(client, NO_STUBS, usage={"cost": 1.5})
    expect(region(page, "Needs you")).to_contain_text("Its budget of $1 is spent.")
    button(page, "Resume").click()
    for budget, why in [("much", "is no budget"), ("1.25", "Give a larger one")]:
        page.get_by_role("textbox").fill(budget)
        refused(page, "Resume", why)
    page.get_by_role("textbox").fill("20")
    page.keyboard.press("Enter")
    expect(region(page, "Progress")).to_contain_text("$1.50 of $20.00")

    button(page, "Cancel job").click()
    expect(dialog(page)).to_contain_text("It stops 1 attempt now")
    confirm(page, "Cancel job")
    expect(badge).to_have_text("Cancelled")
    assert (running.get().status, job.fanout().counts) == ("cancelled", {"failed": 1, "cancelled": 39})


def test_search_reads_every_checks_output_and_retrying_reaches_only_what_it_counted(page, visit, client):
    job = job_of(client, ["mod_10", "mod_11", "mod_20", "mod_21", "mod_12"])
    filler = "\n".join(["Collecting tests"] * 50)
    for error in ("Deadlock", "Timeout", "Deadlock", "Timeout"):
        fail(client, f"{filler}\n{error} in the fixture\n{filler}")
    names = page.locator(".subtask b")
    visit(f"/ui/missions/{job.id}")

    page.get_by_role("searchbox").fill("deadlock")
    expect(names).to_have_text(["mod_10", "mod_20"])
    expect(page.locator(".subtask .gist")).to_have_text(["Deadlock in the fixture"] * 2)
    page.get_by_role("searchbox").fill("mod_1")
    expect(names).to_have_text(["mod_10", "mod_11", "mod_12"])
    button(page, "Retry all failed").click()
    expect(dialog(page)).to_contain_text("2 failed tasks found by mod_1")
    fail(client, "Deadlock")
    confirm(page, "Retry all failed")

    assert [task.status for task in job.all_tasks()] == ["ready", "ready", "failed", "failed", "failed"]
    take(client).worker_complete("Typed")
    page.get_by_role("searchbox").fill("deadlock fixture")
    expect(page.locator(".subtask .badge")).to_have_text(["Done", "Failed"])


def test_failure_stays_in_sight_past_a_job_of_its_title_and_a_schedule_shows_each_run(page, visit, client):
    for ending in ("failed", "completed"):
        job_of(client, ["a"], title="tasks.jsonl")
        take(client).end(ending, "No disk")
    client.add_schedule("nightly", [{"name": "a", "goal": "Go", "max_attempts": 1}], cron="30 2 29 2 *")
    for ending in ("completed", "cancelled", "failed"):
        client.run_schedule("nightly")
        take(client).end(ending, "No disk")
    client.run_schedule("nightly")
    needing = region(page, "Needs you").locator(".name")
    page.context.new_cdp_session(page).send("Emulation.setTimezoneOverride", {"timezoneId": "UTC"})
    visit("/ui/schedules")

    expect(page.locator(".runs .badge")).to_have_text(["Active", "Failed", "Cancelled", "Completed"])
    expect(page.locator(".schedule")).to_contain_text(re.compile(r"Next run \w+, Feb 29, \d+, 02:30.AM UTC"))
    go(page, "/ui/")
    expect(needing).to_have_text(["nightly", "tasks.jsonl"])
    take(client).worker_complete("Done")
    expect(needing).to_have_text(["tasks.jsonl"])
    button(page, "Dismiss").click()
    expect(page.get_by_text("Nothing is running")).to_be_visible()
