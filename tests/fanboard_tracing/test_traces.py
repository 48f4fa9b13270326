"""Traces, as a collector gets them from a real API and worker."""

import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from secrets import token_hex

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

import fanboard_tracing as tracing
from fanboard.client import Client
from fanboard_tracing.otlp import Recorder
from tests.groups import form_group
from tests.servers import own_redis
from tests.stack import bearer, clean_environment, eventually, running

CALLER = "00f067aa0ba902b7"
MODEL_CALL = "chat openai/stub"
WAY_OF_A_NOTE = {
    "share_note": "caller",
    "tasks.admit": "share_note",
    "tasks.verify": "share_note",
    MODEL_CALL: "tasks.verify",
}


@dataclass
class Span:
    trace: str
    id: str
    parent: str
    name: str
    service: str
    attributes: dict


class Collector(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Exports)
        self.url, self.bodies = f"http://127.0.0.1:{self.server_port}", []

    def spans(self):
        for body in list(self.bodies):
            for part in ExportTraceServiceRequest.FromString(body).resource_spans:
                service = _values(part.resource.attributes)["service.name"]
                for span in (span for scope in part.scope_spans for span in scope.spans):
                    ids = span.trace_id.hex(), span.span_id.hex(), span.parent_span_id.hex()
                    yield Span(*ids, span.name, service, _values(span.attributes))

    def trace(self, trace_id, names):
        """Its spans by name, each with its parent's name, once all of these and their parents have come.

        A name comes twice where the API has enqueued a request again.
        """

        def if_whole():
            spans = [span for span in self.spans() if span.trace == trace_id]
            known = {"": None, CALLER: "caller"} | {span.id: span.name for span in spans}
            if set(names) <= set(known.values()) and all(span.parent in known for span in spans):
                return [{span.name: replace(span, parent=known[span.parent]) for span in spans}]
            return []

        return eventually(if_whole)[0]


class _Exports(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if self.path == "/v1/traces":
            self.server.bodies.append(body)
        self.send_response(200)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *_):
        pass


def _values(attributes):
    return {each.key: getattr(each.value, each.value.WhichOneof("value")) for each in attributes}


def parents(spans):
    return {name: span.parent for name, span in spans.items()}


def traceparent(trace_id, sampled=True):
    return f"00-{trace_id}-{CALLER}-0{int(sampled)}"


@pytest.fixture(scope="module")
def collector():
    with Collector() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def traced(postgres, collector):
    with (
        own_redis() as redis,
        running(postgres.new_database(), redis.url, apis=0, workers=0, beats=0) as stack,
    ):
        stack.env |= {"OTEL_EXPORTER_OTLP_ENDPOINT": collector.url, "OTEL_BSP_SCHEDULE_DELAY": "20"}
        stack.add_worker()
        stack.add_api()
        stack.wait_until_ready()
        yield stack


@pytest.fixture(scope="module")
def root(traced):
    with Client(traced.url, traced.new_tenant().api_key) as client:
        yield form_group(client, 1)[0]


@pytest.fixture(scope="module")
def member(traced, root):
    with bearer(traced.url, root.create_token()) as http:
        yield http


@pytest.fixture
def share(traced, root, member):
    def post(content, header):
        notes = {"notes": [{"type": "FACT", "content": content}]}
        return member.post(
            f"/v1/sessions/{root.id}/tools/share_note", json=notes, headers={"traceparent": header}
        )

    yield post
    traced.model.reset()


def test_trace_runs_from_the_caller_through_the_queue_to_the_model(collector, share):
    trace_id = token_hex(16)

    answer = share("a.py is slow", traceparent(trace_id))

    spans = collector.trace(trace_id, WAY_OF_A_NOTE)
    assert parents(spans) == WAY_OF_A_NOTE
    assert (spans["share_note"].service, spans[MODEL_CALL].service) == ("fanboard-api", "fanboard-worker")
    assert spans["share_note"].attributes["fanboard.request_id"] == answer.headers["X-Request-Id"]
    assert spans[MODEL_CALL].attributes["gen_ai.usage.input_tokens"] > 0


def test_each_of_many_requests_at_once_has_a_whole_trace(collector, share):
    trace_ids = [token_hex(16) for _ in range(12)]

    with ThreadPoolExecutor(len(trace_ids)) as pool:
        list(pool.map(lambda each: share(f"m{each[:6]}.py is slow", traceparent(each)), trace_ids))

    for trace_id in trace_ids:
        assert parents(collector.trace(trace_id, WAY_OF_A_NOTE)) == WAY_OF_A_NOTE


def test_batch_is_in_the_trace_of_each_request_that_has_one(collector, monkeypatch):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", f"{collector.url}/v1/traces")
    monkeypatch.setenv("OTEL_SERVICE_NAME", "named-by-the-operator")
    recorder, trace_ids = Recorder("worker", {}), [token_hex(16), token_hex(16)]

    with recorder.task("verify", [*map(traceparent, trace_ids), None]), recorder.call("chat", {}):
        pass
    recorder.close()

    for trace_id in trace_ids:
        spans = collector.trace(trace_id, ["verify", "chat"])
        assert parents(spans) == {"verify": "caller", "chat": "verify"}
        assert spans["verify"].attributes == {"messaging.batch.message_count": 3}
        assert spans["verify"].service == "named-by-the-operator"


@pytest.mark.parametrize("place", ["header", "meta"])
def test_mcp_call_continues_its_callers_trace(collector, member, place):
    trace_id = token_hex(16)
    context = {"traceparent": traceparent(trace_id)}
    call = {
        "name": "share_note",
        "arguments": {"notes": [{"type": "FACT", "content": f"{place}.py is slow"}]},
    }
    call |= {"_meta": context} if place == "meta" else {}
    headers = {"Accept": "application/json, text/event-stream"} | (context if place == "header" else {})

    member.post(
        "/mcp", json={"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}, headers=headers
    )

    assert parents(collector.trace(trace_id, WAY_OF_A_NOTE)).items() >= WAY_OF_A_NOTE.items()


def test_no_text_and_no_credential_reaches_the_collector(traced, collector, member, share):
    mark, rejected, failed = f"mark{token_hex(4)}", token_hex(16), token_hex(16)

    share(f"{mark} REJECTME", traceparent(rejected))
    traced.model.control(mode="500")
    share(f"{mark}.py is slow", traceparent(failed))

    collector.trace(rejected, WAY_OF_A_NOTE)
    assert collector.trace(failed, WAY_OF_A_NOTE)[MODEL_CALL].attributes["error.type"] == "Outage"
    for secret in (mark, member.headers["Authorization"].split()[1]):
        assert secret.encode() not in b"".join(collector.bodies)


def test_unsampled_request_is_left_out_and_a_malformed_traceparent_starts_a_trace(collector, share):
    unsampled = token_hex(16)

    share("b.py is slow", traceparent(unsampled, sampled=False))
    request_id = share("c.py is slow", "00-not-a-trace").headers["X-Request-Id"]

    (own,) = eventually(
        lambda: [span for span in collector.spans() if request_id in span.attributes.values()]
    )
    assert parents(collector.trace(own.trace, WAY_OF_A_NOTE)) == WAY_OF_A_NOTE | {"share_note": None}
    assert not collector.trace(unsampled, [])


def test_api_that_is_stopped_sends_its_last_spans(traced, collector, member):
    trace_id = token_hex(16)
    traced.env = traced.env | {"OTEL_BSP_SCHEDULE_DELAY": "600000"}
    api = traced.add_api()
    traced.wait_until_ready()
    member.post(f"{traced.urls.pop()}/v1/sessions", headers={"traceparent": traceparent(trace_id)})

    traced.apis.remove(api)
    api.stop()

    assert parents(collector.trace(trace_id, ["create_session"])) == {"create_session": "caller"}


@pytest.mark.parametrize(
    ("variables", "wanted"),
    [
        ({}, False),
        ({"OTEL_EXPORTER_OTLP_ENDPOINT": ""}, False),
        ({"OTEL_EXPORTER_OTLP_TRACES_ENDPOINT": "here"}, True),
        ({"OTEL_EXPORTER_OTLP_ENDPOINT": "here", "OTEL_SDK_DISABLED": "True"}, False),
        ({"OTEL_EXPORTER_OTLP_ENDPOINT": "here", "OTEL_TRACES_EXPORTER": "none"}, False),
    ],
)
def test_traces_are_on_only_when_a_collector_is_named(variables, wanted):
    assert tracing.is_wanted(variables) == wanted


def test_sdk_is_not_loaded_while_traces_are_off():
    program = """
import sys, fanboard_tracing as tracing
tracing.spare_the_sdk({})
tracing.start("worker", {})
with tracing.request("share_note", {}):
    assert tracing.traceparent() is None
assert "opentelemetry" not in sys.modules
import redis
print([name for name, loaded in sys.modules.items() if loaded and name.startswith("opentelemetry.sdk")])
"""
    done = subprocess.run(
        [sys.executable, "-c", program], env=clean_environment(), capture_output=True, text=True
    )

    assert (done.stdout, done.stderr) == ("[]\n", "")
