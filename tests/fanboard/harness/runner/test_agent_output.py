"""`agent_outputs/` holds what Claude Code 2.1.358 and Codex 0.177.3 printed against a scripted server, less
their opening lines. A file is named for the program, the server's answer and the output format."""

import json
from pathlib import Path

import pytest

from fanboard.harness.runner.agent_output import quota_message, reason_for, summary_of, usage_of
from fanboard.harness.runner.program import ProgramRun
from fanboard_domain.work.attempts import AgentUsage

ANSWER = "Migrated billing.\nAll tests pass."


def printed(name):
    files = [Path(__file__).parent / "agent_outputs" / f"{name}.{stream}" for stream in ("out", "err")]
    assert any(file.exists() for file in files)
    return [file.read_text(encoding="utf-8") if file.exists() else "" for file in files]


@pytest.mark.parametrize(
    ("name", "opening"),
    [
        ("claude-429-text", "API Error: Request rejected (429)"),
        ("claude-429-json", "API Error: Request rejected (429)"),
        ("claude-529-text", "API Error: 529 Overloaded"),
        ("claude-529-stream-json", "API Error: 529 Overloaded"),
        ("claude-credit-text", "Credit balance is too low"),
        ("claude-usage-text", "API Error: 400 You have reached"),
        ("claude-usage-json", "API Error: 400 You have reached"),
        ("codex-429-text", "exceeded retry limit, last status: 429"),
        ("codex-streamed429-text", "rate limit exceeded"),
        ("codex-streamed429-json", "rate limit exceeded"),
        ("codex-503-text", "Selected model is at capacity"),
        ("codex-529-text", "unexpected status 529"),
        ("codex-credit-text", "Quota exceeded"),
        ("codex-usage-text", "You\u2019ve hit your usage limit"),
        ("codex-usage-json", "You\u2019ve hit your usage limit"),
    ],
)
def test_a_limit_is_found_in_what_the_real_programs_print(name, opening):
    assert quota_message(*printed(name)).startswith(opening)


@pytest.mark.parametrize(
    "said",
    ["You've hit your session limit · resets 7pm", "You've hit your limit", "You're out of extra usage"],
)
def test_a_subscriptions_limit_is_found(said):
    assert quota_message(f"{said}\n", "") == said


def test_codex_may_print_its_bill_after_the_limit():
    assert quota_message("", printed("codex-credit-text")[1] + "tokens used\n1,204\n").startswith("Quota")


@pytest.mark.parametrize(
    ("output", "errors"),
    [
        printed("claude-400-text"),
        printed("codex-400-text"),
        printed("claude-ok-json"),
        ("I added a retry for API Error: 429, since the rate limit was exceeded.", ""),
        ("FAILED test_api.py::test_429 - Quota exceeded", "ERROR: test_rate_limit (429 Too Many Requests)"),
        ("API Error: 529 Overloaded\n1 failed, 3 passed", ""),
        ("", printed("codex-429-text")[1] + printed("codex-400-text")[1]),
        (json.dumps({"type": "result", "is_error": False, "result": "Credit balance is too low"}), ""),
        ("", ""),
    ],
)
def test_other_failures_and_talk_of_limits_are_not_limits(output, errors):
    assert quota_message(output, errors) is None


@pytest.mark.parametrize(
    ("name", "cost"),
    [
        ("claude-ok-json", 0.005086),
        ("claude-ok-stream-json", 0.005086),
        ("codex-ok-json", None),
        ("codex-ok-text", None),
    ],
)
def test_the_same_call_reads_the_same_in_every_format(name, cost):
    output, errors = printed(name)
    assert usage_of(output, errors) == AgentUsage(tokens=1204, cost=cost)
    assert summary_of(output).strip() == ANSWER


@pytest.mark.parametrize(
    ("name", "opening"),
    [
        ("claude-529-stream-json", ": API Error: 529 Overloaded"),
        ("codex-streamed429-json", ": rate limit exceeded"),
        ("claude-400-text", ".\nStandard output:\nAPI Error: 400"),
    ],
)
def test_a_failures_reason_is_the_agents_own_error_and_not_its_json(name, opening):
    assert reason_for(ProgramRun(1, "failed", *printed(name))).startswith(f"The program failed{opening}")


def test_a_tail_that_starts_in_the_middle_of_a_line_is_read():
    assert summary_of(printed("claude-ok-stream-json")[0][20:]) == ANSWER


def test_any_program_can_give_its_bill_on_its_last_line():
    assert usage_of('Done.\n{"fanboard_usage": {"cost": 0.04}}\n', "") == AgentUsage(cost=0.04)


@pytest.mark.parametrize(
    "output",
    [
        "Done.",
        '{"fanboard_usage": {"tokens": 5}}\nDone.',
        '{"fanboard_usage": {"tokens": -5}}',
        '{"fanboard_usage": {"cost": NaN}}',
        '{"type": "result", "modelUsage": 3, "result": "of another program"}',
        '{"type": "turn.completed", "usage": null}\n{"type": "item.completed", "item": 3}',
        pytest.param('{"a":' * 50_000, id="deep"),
    ],
)
def test_other_output_has_no_bill_and_is_its_own_summary(output):
    assert (usage_of(output, ""), summary_of(output)) == (None, output)


def test_an_answer_is_fit_to_store():
    assert summary_of(r'{"type":"result","session_id":"s","result":"a\u0000\ud800"}') == "a\ufffd\ufffd"
