"""One program, against today's service. Its own assertions check each step."""

import json
from pathlib import Path

import pytest

from tests.release import story
from tests.release.models import own_model
from tests.release.programs import python
from tests.stack import ROOT


@pytest.fixture
def run_story(stack, tenant):
    def run(folder):
        made = json.loads(
            python(story.__file__, env=stack.client_env(tenant.api_key) | {"PYTHONPATH": folder})
        )
        return Path(made["client"])

    with own_model(stack, tenant.name):
        yield run


def test_released_client_drives_a_whole_story(source, run_story):
    assert run_story(str(source)).is_relative_to(source)


def test_program_written_for_the_first_release_runs_on_todays_client(run_story):
    assert run_story(str(ROOT)).is_relative_to(ROOT)
