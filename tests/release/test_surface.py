import json

import pytest

from tests.release.surface import PARTS
from tests.release.surface.rules import breaks


@pytest.mark.parametrize("part", PARTS)
def test_nothing_released_is_removed_changed_or_narrowed(release, part, stack):
    released, today = release.read(part), json.loads(json.dumps(PARTS[part](stack)))

    assert released
    assert not (found := breaks(released, today)), "\n".join(found)
