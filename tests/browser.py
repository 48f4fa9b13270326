"""Real Chromium, for the tests of the page."""

import os
import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.stack import eventually

PATIENCE_MS = 30_000
NOTE_TOASTS = """() => {
    const box = document.getElementById("toast");
    window.toasts = [];
    new MutationObserver(() => toasts.push(box.textContent)).observe(box, { childList: true, subtree: true });
}"""


@contextmanager
def chromium():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("there is no chromium on PATH")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=["--disable-quic"])
        yield browser
        browser.close()


@contextmanager
def watched_page(browser, url, **options):
    """Fails if a script throws, if the security policy stops anything, or if another host is asked."""
    faults = []
    with browser.new_context(base_url=url, **options) as context:
        context.set_default_timeout(PATIENCE_MS)
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("console", lambda line: "Content Security" in line.text and faults.append(line.text))
        page.on("request", lambda request: request.url.startswith(url) or faults.append(request.url))
        yield page
    assert not faults


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def region(page, name):
    return page.get_by_role("region", name=name, exact=True)


def go(page, address):
    """As a link does, without the cost of loading the page again."""
    page.evaluate("to => import('/ui/static/js/address.js').then(({ go }) => go(to))", address)


def dialog(page):
    return page.get_by_role("dialog")


def confirm(page, verb):
    button(dialog(page), verb).click()
    expect(dialog(page)).to_have_count(0)


@contextmanager
def toasting(page, text):
    """The block must bring up this toast. It is noted as it appears, since it goes after five seconds."""
    page.evaluate(NOTE_TOASTS)
    yield
    eventually(lambda: text in page.evaluate("toasts"))


def refused(page, verb, why):
    button(dialog(page), verb).click()
    expect(dialog(page).get_by_role("alert")).to_contain_text(why)
