import os
import subprocess
import sys
from pathlib import Path

import pytest

from fanboard.coordination import Coordination
from tests.fanboard.harness.ledgers import ledger_url, new_ledger

__all__ = ["ledger_url", "new_ledger"]

SCRIPT = Path(__file__).parents[2] / "examples" / "handoff" / "handoff.py"


@pytest.mark.long
def test_example_hands_a_unit_from_claude_code_to_codex(ledger_url, new_ledger, tmp_path):
    ledger = new_ledger("default")
    env = os.environ | {"FANBOARD_DATABASE_URL": ledger_url, "FANBOARD_HOME": str(tmp_path)}
    check_example(ledger, env, tmp_path)


@pytest.mark.long
def test_example_and_its_captures_work_over_http(stack, tenant, tmp_path):
    ledger = Coordination(stack.engine, "reader", tenant=tenant.name)
    check_example(ledger, stack.client_env(tenant.api_key) | {"FANBOARD_HOME": str(tmp_path)}, tmp_path)
    assert {event.actor for event in ledger.get_unit_history("orders-cents").items} == {tenant.actor}


def check_example(ledger, env, folder):
    printed = subprocess.check_output([sys.executable, SCRIPT], env=env, cwd=folder, text=True)

    assert "The new lead reads: Totals are integer cents now" in printed
    assert ledger.get_unit("orders-cents").status == "complete"
    events = ledger.get_unit_history("orders-cents").items
    assert [event.kind for event in events] == ["created", "status", "handoff", "status"]
    members = ledger.list_sessions(unit_id="orders-cents").items
    assert {member.ref.provider: member.role for member in members} == {
        "claude-code": "contributor",
        "codex": "lead",
    }
    for thought_or_tool_traffic in ["Check the tax cases", "pytest", "passed"]:
        assert ledger.search_artifacts(thought_or_tool_traffic).items == []
