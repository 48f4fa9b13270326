"""Which models are asked without litellm, and that nothing but the cost in CPU tells the two ways apart."""

import ssl

import pytest
from aiohttp import web

from bench.model_stub import completion
from fanboard.local.ports import free_port
from fanboard_llm import completions
from tests.certificates import certify
from tests.verifier.endpoints import PRICED, Endpoint
from verifier import direct

QUESTION = [{"role": "system", "content": "Judge."}, {"role": "user", "content": '["Привет 👋"]'}]


def ask(model, **options):
    return completions.run(direct.acomplete(model, QUESTION, max_tokens=9, **options), timeout=60)


def answering(headers=None, **changes):
    return lambda notes: web.json_response(completion("Yes", 1000) | changes, headers=headers)


def is_from_litellm(call):
    return "aiohttp" not in call.headers["User-Agent"]


@pytest.mark.parametrize("name", ["openai/mine", "openai/Qwen/Qwen3-8B", "openai/openai/gpt-oss-20b"])
@pytest.mark.parametrize("ending", ["", "/"])
def test_second_call_is_direct_and_the_same_as_litellms_first(serve, name, ending):
    server = Endpoint(serve, answering(), name, api_key="its-own")
    model = server.model.model_copy(update={"api_base": server.model.api_base + ending})

    assert ask(model) == ask(model)

    first, second = server.calls
    assert [is_from_litellm(call) for call in server.calls] == [True, False]
    assert first.body == second.body
    assert first.headers["Authorization"] == second.headers["Authorization"]


PRICES = {
    "by its name": (PRICED, answering()),
    "by the name in its answer": ("openai/alias", answering(model="gpt-4o-mini")),
    "by a gateway's header": ("openai/alias", answering({"x-litellm-response-cost": "0.25"})),
    "in its usage": ("openai/alias", answering(usage={"prompt_tokens": 1, "cost": 2})),
}


@pytest.mark.parametrize(("name", "script"), PRICES.values(), ids=PRICES)
def test_a_model_with_a_price_is_billed_on_every_call(serve, name, script):
    model = Endpoint(serve, script, name).model

    assert ask(model).usage.cost == ask(model).usage.cost > 0


@pytest.mark.parametrize("name", ["openai/gpt-5-mine", "openai/prod-gpt-5-mini", "hosted_vllm/mine"])
def test_a_model_that_litellm_has_rules_for_stays_with_it(serve, name):
    server = Endpoint(serve, answering(), name)

    assert ask(server.model).text == "Yes"
    assert not direct.serves(server.model)


def test_a_call_with_options_goes_through_litellm(serve):
    server = Endpoint(serve, answering())
    ask(server.model)

    ask(server.model, logprobs=True)

    assert server.calls[-1].body["logprobs"]


def test_a_dialect_that_only_litellm_reads_loses_no_answer_and_one_call(serve):
    choice = {"index": 0, "message": {"role": "assistant", "content": "Yes"}, "finish_reason": "eos"}
    server = Endpoint(serve, answering(choices=[choice]))

    assert [(reply.text, reply.finished) for reply in map(ask, [server.model] * 3)] == [("Yes", True)] * 3
    assert [is_from_litellm(call) for call in server.calls] == [True, False, True, True]


def test_a_gateway_that_refuses_a_direct_call_loses_no_answer(serve):
    def picky(notes):
        return answering()(notes) if is_from_litellm(server.calls[-1]) else web.Response(status=403)

    server = Endpoint(serve, picky)

    assert [ask(server.model).text for _ in range(3)] == ["Yes"] * 3


def test_any_error_with_a_retry_after_is_honoured_and_not_asked_again(serve):
    server = Endpoint(serve, answering())
    ask(server.model)
    server.script = lambda notes: web.Response(status=400, headers={"Retry-After": "7"})

    with pytest.raises(completions.Outage) as raised:
        ask(server.model)
    assert (raised.value.retry_after, len(server.calls)) == (7, 2)


def test_headers_from_the_environment_are_on_every_call(serve, monkeypatch):
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Team: blue")
    server = Endpoint(serve, answering())

    for _ in range(2):
        ask(server.model)

    assert [call.headers["X-Team"] for call in server.calls] == ["blue"] * 2


def test_a_certificate_that_only_litellm_was_told_of_still_works(serve, tmp_path, monkeypatch):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate := certify(tmp_path), certificate.with_suffix(".key"))
    monkeypatch.setenv("SSL_VERIFY", str(certificate))
    server = Endpoint(serve, answering(), tls=tls)

    assert ask(server.model) == ask(server.model)
    assert [is_from_litellm(call) for call in server.calls] == [True, True]


def test_a_proxy_is_never_bypassed(serve, monkeypatch):
    proxy = Endpoint(serve, answering())
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("http_proxy", proxy.model.api_base.removesuffix("/v1"))
    model = proxy.model.model_copy(update={"api_base": f"http://127.0.0.1:{free_port()}/v1"})

    assert ask(model) == ask(model)
    assert len(proxy.calls) == 2


def test_a_cookie_is_not_sent_back(serve):
    server = Endpoint(serve, answering({"Set-Cookie": "tenant=one"}))
    by_name = server.model.api_base.replace("127.0.0.1", "localhost")  # An address's cookies are never kept.
    model = server.model.model_copy(update={"api_base": by_name})

    for _ in range(3):
        ask(model)

    assert not is_from_litellm(server.calls[-1])
    assert "Cookie" not in server.calls[-1].headers


def test_a_broken_response_is_an_outage_and_changes_nothing(serve):
    server = Endpoint(serve, answering())
    ask(server.model)
    server.script = lambda notes: web.Response(body=b"not gzip at all", headers={"Content-Encoding": "gzip"})

    with pytest.raises(completions.Outage, match="openai/scripted failed with"):
        ask(server.model)
    assert direct.serves(server.model)
