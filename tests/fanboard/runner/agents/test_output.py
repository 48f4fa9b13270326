"""`outputs/` holds what Claude Code 2.1.358 and Codex 0.177.3 printed against a scripted server, less
their opening lines. A file is named for the program, the server's answer and the output format."""

import asyncio
import json
import os
from pathlib import Path

import pytest

from fanboard.runner.agents import claude, codex
from fanboard.runner.agents.command import OwnBill
from fanboard.runner.agents.output import Output
from fanboard.runner.halt import Halt
from fanboard.runner.process.program import Program, ProgramRun, run_program, tail
from fanboard_domain.board.reasons import quoting
from fanboard_domain.work.usage import Usage
from fanboard_secrets.tokens import Secrets

ANSWER = "Migrated billing.\nAll tests pass."


def read(output, errors, status, is_wrapped=True):
    """The report on a run that printed this, and its usage."""
    heard = Output([OwnBill(), claude.Events(), codex.Events()], None, is_wrapped=is_wrapped)
    heard.hear(output, is_error=False)
    return heard.report(ProgramRun(status, "failed", output, errors), Secrets()), asyncio.run(heard.usage())


def quota_message(output, errors):
    report, _ = read(output, errors, 1)
    return report.text if report.ending == "postponed" else None


def usage_of(output, errors):
    return read(output, errors, 0)[1]


def summary_of(output):
    return read(output, "", 0)[0].text


def printed(name):
    files = [Path(__file__).parent / "outputs" / f"{name}.{stream}" for stream in ("out", "err")]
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
    assert usage_of(output, errors) == Usage(tokens=1204, cost=cost)
    assert summary_of(output).strip() == ANSWER


@pytest.mark.parametrize(
    ("name", "opening"),
    [
        ("claude-529-stream-json", "API Error: 529 Overloaded"),
        ("codex-streamed429-json", "rate limit exceeded"),
        ("claude-400-text", "The program failed.\nStandard output:\nAPI Error: 400"),
    ],
)
def test_a_failures_reason_is_the_agents_own_error_and_not_its_json(name, opening):
    assert read(*printed(name), 1)[0].text.startswith(opening)


def test_a_tail_that_starts_in_the_middle_of_a_line_is_read():
    assert summary_of(printed("claude-ok-stream-json")[0][20:]) == ANSWER


def test_any_program_can_give_its_bill_so_far_and_the_latest_counts():
    bills = '{"fanboard_usage": {"cost": 0.01}}\nMore.\n{"fanboard_usage": {"cost": 0.04}}\nDone.'

    assert usage_of(bills, "") == Usage(cost=0.04)


def result(**members):
    return json.dumps(
        {"type": "result", "subtype": "success", "session_id": "s", "result": "Said."} | members
    )


@pytest.mark.parametrize(
    ("output", "status", "is_wrapped", "ending"),
    [
        (result(is_error=True), 0, True, "failed"),
        (result(subtype="error_max_turns"), 0, False, "failed"),
        (result(is_error=True, api_error_status=503), 0, False, "postponed"),
        ('{"type": "turn.failed", "error": {"message": "No."}}', 0, False, "failed"),
        (result(), 1, False, "done"),
        (result(), None, False, "done"),
        (result(), 1, True, "failed"),
        (result() + '\n{"type": "assistant", "message": {}}', None, False, "failed"),
    ],
)
def test_agents_own_result_counts_for_more_than_its_status_but_not_its_wrappers(
    output, status, is_wrapped, ending
):
    assert read(output, "", status, is_wrapped)[0].ending == ending


@pytest.mark.parametrize(
    "errors",
    [
        "API Error: 500 Internal server error",
        "ERROR: unexpected status 502 Bad Gateway",
        '[API Error: {"error":{"code":503,"message":"The model is overloaded."}}]\n'
        "    at run (gemini.js:1:2)\nAn unexpected critical error occurred:[object Object]",
        "litellm.exceptions.RateLimitError: litellm.RateLimitError: AnthropicException",
        "Traceback (most recent call last):\nopenai.InternalServerError: Error code: 500",
        "anthropic._exceptions.OverloadedError: Error code: 529",
        "\x1b[91mError: \x1b[0mAI_RetryError: Failed after 3 attempts. Last error: Too Many Requests",
    ],
)
def test_busy_provider_postpones_in_the_words_of_any_common_agent(errors):
    assert quota_message("", errors)


@pytest.mark.parametrize(
    "output",
    [
        "Invalid API key · Fix external API key",
        "Not logged in · Please run /login",
        result(is_error=True, api_error_status=401),
        '{"type": "turn.failed", "error": {"message": "unexpected status 401 Unauthorized: no"}}',
        "litellm.AuthenticationError: AnthropicException - invalid x-api-key",
    ],
)
def test_refused_login_stops_the_runner(output):
    with pytest.raises(Halt, match="login was refused"):
        read(output, "", 1)


def test_projects_own_401_is_no_refused_login():
    assert read("FAILED test_login.py - 401 Unauthorized\nNot logged in", "", 1)[0].ending == "failed"


def test_claudes_tokens_count_before_its_result():
    message = printed("claude-ok-stream-json")[0].partition("\n")[0]

    assert read(f"{message}\n{message}\n", "", None)[1] == Usage(tokens=1201)


@pytest.mark.parametrize(
    "output",
    [
        "Done.",
        '{"fanboard_usage": {"tokens": 1e30}}',
        '{"fanboard_usage": {"tokens": -5}}',
        '{"fanboard_usage": {"cost": NaN}}',
        '{"type": "result", "modelUsage": 3, "result": "of another program"}',
        '{"type": "turn.completed", "usage": null}\n{"type": "item.completed", "item": 3}',
        pytest.param('{"a":' * 50_000, id="deep"),
    ],
)
def test_other_output_has_no_bill_and_is_its_own_summary(output):
    assert (usage_of(output, ""), summary_of(output)) == (None, tail(output))


def test_an_answer_is_fit_to_store():
    assert summary_of(r'{"type":"result","session_id":"s","result":"a\u0000\ud800"}') == "a\ufffd\ufffd"


def test_reason_made_from_events_has_the_calls_of_share_note_but_not_their_text(tmp_path):
    notes, ours = {"notes": [{"type": "FACT", "content": "quoted.py fails"}]}, "mcp__fanboard__share_note"
    reply = json.dumps({"reason": quoting(["quoted.py", "17"]) + "Say less."}, ensure_ascii=False)
    calls = [{"name": ours, "input": notes}, {"name": "Bash", "input": {"command": "echo é\ud800"}}]
    events = [
        {"type": "stream_event", "event": {"delta": {"partial_json": json.dumps(notes)}}},
        [{"type": "assistant", "message": {"content": calls}, "wire_tool_inputs": {"1": notes}}],
        {"type": "user", "message": {"content": [{"content": reply}]}},
        {"permission_denials": [{"tool_name": ours, "tool_input": notes}]},
        {"item": {"tool": "share_note", "arguments": notes}},
    ]
    others = '{"tools": ["share_note"]}\nI call "share_note" next.\n'
    text = others + "\n".join(json.dumps(event, ensure_ascii=False) for event in [*events, events[-1]])
    (tmp_path / "events").write_bytes(text[:-3].encode(errors="backslashreplace"))
    output = Output([claude.Events(), codex.Events()], None, is_wrapped=True)
    program = Program(["sh", "-c", "cat events; cat events >&2; exit 1"], None)

    ran = asyncio.run(run_program(program, tmp_path, os.environ, output, is_sandboxed=False))

    assert "quoted.py" not in output.report(ran, Secrets()).text
    assert ran.output == ran.errors
    assert ran.output.removeprefix(others).split("\n") == [
        '{"type":"stream_event","event":{"delta":{}}}',
        '[{"type":"assistant","message":{"content":[{"name":"mcp__fanboard__share_note"},'
        r'{"name":"Bash","input":{"command":"echo é\ud800"}}]}}]',
        r'{"type":"user","message":{"content":[{"content":"{\"reason\": \"Say less.\"}"}]}}',
        '{"permission_denials":[{"tool_name":"mcp__fanboard__share_note"}]}',
        '{"item":{"tool":"share_note"}}',
        '{"item": {"tool": "share_note"…',
    ]
