import gc
import os
from contextlib import ExitStack
from pathlib import Path

import pytest
from hypothesis.internal.conjecture import providers

from bench import fork_server
from tests import orphans

pytest_plugins = [
    "tests.servers",
    "tests.stack",
    "tests.groups",
    "tests.work",
    "tests.runners",
    "tests.storage",
    "tests.wheel",
]

TESTS = Path(__file__).parent
SHARED = TESTS.parents[1] / "shared"

# Imports make millions of objects and little garbage, and collecting at the usual rate adds a fifth to them.
gc.set_threshold(50_000)


def pytest_configure(config):
    if not hasattr(config, "workerinput"):  # xdist's processes share those of the one that starts them.
        services = ExitStack()
        config.add_cleanup(services.close)
        services.enter_context(orphans.ended_with_this_process())
        services.enter_context(fork_server.serving())


@pytest.hookimpl(tryfirst=True)  # Before `-m` selects tests, and before xdist reads their groups.
def pytest_collection_modifyitems(items):
    """One process runs all of a file, and all the files that use the small stack, so that only one starts."""
    with_small_stack = {item.path for item in items if "small_stack" in item.fixturenames}
    for item in items:
        path = item.path.relative_to(TESTS)
        if path.parts[0] == "release":
            item.add_marker(pytest.mark.long)
        item.add_marker(
            pytest.mark.xdist_group("small_stack" if item.path in with_small_stack else str(path))
        )
    # The small stack's files take longest. If they started last, the other core would be idle.
    items.sort(key=lambda item: item.path not in with_small_stack)


def pytest_collection_finish():
    gc.freeze()


@pytest.fixture(scope="session", autouse=True)
def same_cases():
    """Hypothesis also draws on the constants of our loaded modules, which depend on the earlier tests."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(providers, "_get_local_constants", providers.Constants)
        patch.setattr(providers, "CONSTANTS_CACHE", {})
        yield


@pytest.fixture(scope="session")
def shared():
    """Find a folder of reference data that lives beside the checkout. CI must have it."""

    def find(name):
        folder = SHARED / name
        if not folder.is_dir():
            stop = pytest.fail if os.environ.get("CI") else pytest.skip
            stop(f"the reference data ../shared/{name} is not beside this checkout")
        return folder

    return find
