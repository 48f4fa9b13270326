"""Judging through each provider's own API: its credentials, its options and its limits."""

import json
import re

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from fanboard_domain.board.notes import NoteType
from fanboard_domain.board.reasons import Reason
from fanboard_domain.board.verdicts import ADMIT, Candidate, SummaryModel
from fanboard_domain.errors import Invalid
from fanboard_domain.settings import Settings
from tests import providers
from tests.providers import Refusal, require, serving
from verifier.judge import judge

pytestmark = pytest.mark.usefixtures("serve")

NOTE = Candidate(NoteType.FACT, "lex.py drops tabs")
MANY = [Candidate(NoteType.FACT, f"private note {number}") for number in range(24)]


def admitting(request):
    return json.dumps(dict.fromkeys(re.findall(r'id\\":\\"(\w+)', request.text), "admit"))


def judged(respond, name, notes=(NOTE,), **given):
    with serving(respond) as (url, heard):
        return judge(SummaryModel(name=name, api_base=url, **given), notes, timeout=60), heard


@pytest.mark.parametrize(
    ("name", "options", "sent"),
    [
        ("openai/plain", {}, {"temperature": 0}),
        ("openai/plain", {"temperature": None, "seed": 7, "max_input_tokens": 9}, {"seed": 7}),
        ("openai/plain", {"temperature": 0.6, "extra_body": {"top_k": 9}}, {"temperature": 0.6, "top_k": 9}),
        ("deepseek/deepseek-v4-pro", {}, {}),
    ],
)
def test_options_reach_the_provider_and_outweigh_ours(name, options, sent):
    def respond(request):
        return providers.openai(request.body, admitting(request))

    judgement, (request,) = judged(respond, name, options=options)

    assert judgement.verdicts == [ADMIT]
    assert {n: v for n, v in request.body.items() if n not in ("model", "messages", "max_tokens")} == sent


@pytest.mark.parametrize("text", ["sesame", '["sesame"]', '{"api_key": "sesame"}', '{"num_ctx": "sesame"}'])
def test_bad_options_are_named_and_not_quoted(text):
    settings = Settings.read({"FANBOARD_SUMMARY_MODEL": "openai/a", "FANBOARD_SUMMARY_OPTIONS": text})

    with pytest.raises(Invalid, match="FANBOARD_SUMMARY_OPTIONS") as refusal:
        settings.require_model()
    assert "sesame" not in str(refusal.value) + repr(settings)


def test_ollama_is_told_its_context_and_never_given_more():
    def respond(request):
        return providers.ollama(request.body, admitting(request))

    long = [Candidate(NoteType.FACT, "lex.py drops tabs", "a line of a log\n" * 1500)]

    judgement, heard = judged(respond, "ollama_chat/qwen3:8b", long)
    assert (judgement.verdicts, [request.path for request in heard]) == ([ADMIT], ["/api/chat"])

    judgement, _ = judged(respond, "ollama_chat/qwen3:8b", long, options={"num_ctx": 4096})
    assert judgement.verdicts == [Reason.VERIFIER_UNAVAILABLE]
    assert "Raise num_ctx" in judgement.outage


@pytest.mark.parametrize(
    ("key", "header"), [(None, "AWS4-HMAC-SHA256 Credential=made-up/"), ("k", "Bearer k")]
)
def test_bedrock_gets_a_signature_unless_it_is_given_a_key(monkeypatch, key, header):
    def respond(request):
        require(request.headers["Authorization"].startswith(header), "Invalid API Key format", 403)
        return providers.bedrock(request.body, admitting(request))

    monkeypatch.setenv("AWS_BEARER_TOKEN_BEDROCK", "of-the-environment")
    options = {"aws_access_key_id": "made-up", "aws_secret_access_key": "x", "aws_region_name": "us-east-1"}

    judgement, _ = judged(respond, "bedrock/converse/amazon.nova-lite-v1:0", api_key=key, options=options)

    assert (judgement.verdicts, judgement.outage) == ([ADMIT], None)


def test_vertex_trades_a_service_accounts_key_for_a_token():
    def respond(request):
        if request.path == "/token":
            require("assertion=" in request.text, "invalid_grant")
            return {"access_token": "granted", "expires_in": 3600}
        require(request.headers["Authorization"] == "Bearer granted", "UNAUTHENTICATED", 401)
        require("/projects/made-up/" in request.path, "PERMISSION_DENIED", 403)
        return providers.gemini(request.body, admitting(request))

    pem = rsa.generate_private_key(65537, 2048).private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    account = {"type": "service_account", "project_id": "made-up", "client_email": "a@made-up.invalid"}
    with serving(respond) as (url, _):
        key = json.dumps(account | {"private_key": pem.decode(), "token_uri": f"{url}/token"})
        model = SummaryModel(name="vertex_ai/gemini-3.5-flash", api_base=url, api_key=key)
        judgement = judge(model, [NOTE], timeout=60)

    assert (judgement.verdicts, judgement.outage) == ([ADMIT], None)


def test_geminis_delay_is_read_from_its_body():
    def respond(_):
        delay = {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "36.2s"}
        raise Refusal("You exceeded your current quota.", 429, status="RESOURCE_EXHAUSTED", details=[delay])

    assert judged(respond, "gemini/gemini-3.5-flash")[0].retry_after == 37


@pytest.mark.parametrize("notes", [MANY, MANY[:1]])
def test_a_refusal_that_is_no_notes_fault_costs_two_calls_and_shows_its_cause(notes):
    def respond(request):
        echo = request.body["messages"][-1]["content"][:90]
        raise Refusal(f"Unsupported value: 'temperature', for {request.headers['Authorization']} in {echo}")

    judgement, heard = judged(respond, "openai/picky", notes, api_key="its-own")

    assert (set(judgement.verdicts), len(heard)) == ({Reason.VERIFIER_UNAVAILABLE}, 2)
    assert "It said: Unsupported value: 'temperature'" in judgement.outage
    assert not re.search("private|its-own", judgement.outage)


@pytest.mark.parametrize(
    ("needs", "options", "calls", "outage"),
    [(5000, {}, 2, ""), (50_000, {}, 3, "cut off at 8,208"), (5000, {"max_tokens": 99}, 2, "cut off at 99")],
)
def test_a_model_that_thinks_long_gets_more_room_and_not_smaller_batches(needs, options, calls, outage):
    def respond(request):
        reply = providers.openai(request.body, admitting(request))
        if request.body["max_tokens"] < needs:
            reply["choices"][0] |= {
                "finish_reason": "length",
                "message": {"role": "assistant", "content": ""},
            }
        return reply

    judgement, heard = judged(respond, "openai/thinker", MANY, options=options)

    assert set(judgement.verdicts) == {Reason.VERIFIER_UNAVAILABLE if outage else ADMIT}
    assert (len(heard), outage in (judgement.outage or "")) == (calls, True)
