import gc
import os
from contextlib import ExitStack
from pathlib import Path

import pytest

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

SHARED = Path(__file__).parents[2] / "shared"

# Imports make millions of objects and little garbage, and collecting at the usual rate adds a fifth to them.
gc.set_threshold(50_000)


def pytest_configure(config):
    if not hasattr(config, "workerinput"):  # xdist's processes share those of the one that starts them.
        services = ExitStack()
        config.add_cleanup(services.close)
        services.enter_context(orphans.ended_with_this_process())
        services.enter_context(fork_server.serving())


def pytest_collection_modifyitems(items):
    """A long file that started last would run alone, with the other core idle."""
    items.sort(key=lambda item: item.get_closest_marker("long") is None)


def pytest_collection_finish():
    gc.freeze()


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
