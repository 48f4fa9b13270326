import os

import pytest

from tests.release.releases import RELEASES


@pytest.fixture(scope="session", params=RELEASES, ids=lambda release: release.commit)
def release(request):
    return request.param


@pytest.fixture(scope="session")
def source(release, tmp_path_factory):
    """The release's files. CI must have them."""
    folder = tmp_path_factory.mktemp(release.commit)
    try:
        release.unpack(folder)
    except LookupError as absent:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(str(absent))
    return folder
