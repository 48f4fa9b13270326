import sys

import pytest

from fanboard.local import programs
from fanboard_domain.errors import Unavailable


@pytest.fixture
def download_and_die(monkeypatch, tmp_path):
    """Makes the download a process that writes one file in its folder and is then killed."""

    def arrange(name):
        script = tmp_path / "download"
        script.write_text(
            f'#!/bin/sh\nfor last; do :; done\nmkdir -p "$last"\n: >"$last/{name}"\nkill -9 $$\n'
        )
        script.chmod(0o755)
        monkeypatch.setattr(programs, "_cache", lambda: tmp_path)
        monkeypatch.setattr(sys, "executable", str(script))

    return arrange


def test_a_download_that_dies_after_it_has_finished_is_used(download_and_die):
    download_and_die(programs.COMPLETE)

    assert (programs.programs_of("redis-server", 8).parent / programs.COMPLETE).exists()


def test_a_download_that_dies_halfway_is_reported(download_and_die):
    download_and_die("half")

    with pytest.raises(Unavailable, match="Could not install redis-server 8"):
        programs.programs_of("redis-server", 8)
