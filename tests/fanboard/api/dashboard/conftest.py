import pytest

from tests.browser import chromium, watched_page


@pytest.fixture(scope="module")
def browser():
    """Not for the session: Playwright keeps an event loop running, under which `asyncio.run` fails."""
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser, stack):
    with watched_page(browser, stack.url) as page:
        yield page


@pytest.fixture
def visit(page, tenant):
    """Open a view by a link that signs in."""
    return lambda path: page.goto(f"{path}#key={tenant.api_key}")
