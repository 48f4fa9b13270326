import subprocess
import sys

import pytest

from bench.chaos import record
from bench.chaos.faults import KINDS
from bench.chaos.history import RunHistory
from bench.stack import ROOT

pytestmark = pytest.mark.long


@pytest.mark.timeout(400)
def test_every_property_holds_through_one_fault_of_each_kind(tmp_path):
    options = ["--faults", str(len(KINDS)), "--seed", "1", "--pace", "0.5", "--output", tmp_path]

    done = subprocess.run(
        [sys.executable, "-m", "bench.chaos", *options], cwd=ROOT, capture_output=True, text=True
    )

    assert done.returncode == 0, done.stdout + done.stderr
    history = RunHistory(record.read(tmp_path / "record.jsonl"))
    assert {fault.kind for fault in history.entries(record.Fault)} == set(KINDS)
    assert not all(exchange.is_conclusive for exchange in history.exchanges)
    for work in ("share_note", "take_update", "take_work", "spawn_task", "createUnit"):
        assert history.acknowledged(work), work
    assert history.entries(record.Job)
    assert "fbk_" not in (tmp_path / "record.jsonl").read_text()
