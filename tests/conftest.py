import os
from pathlib import Path

import pytest

pytest_plugins = ["tests.servers", "tests.stack", "tests.groups", "tests.work", "tests.wheel"]

SHARED = Path(__file__).parents[2] / "shared"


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
