"""Recording spans with OpenTelemetry's SDK, and sending them to a collector as OTLP over HTTP."""

import logging
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import SERVICE_NAME, OTELResourceDetector, Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.trace import SpanKind, StatusCode
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from fanboard_tracing.span import Attributes, Span

_log = logging.getLogger(__name__)

_CLOSE_SECONDS = 3
_W3C = TraceContextTextMapPropagator()
# OpenTelemetry's own context holds one span, and a batch is in many traces at once.
_in_hand: ContextVar[Sequence[trace.Span]] = ContextVar("spans", default=())


class _Copies(Span):
    def __init__(self, spans: Sequence[trace.Span]) -> None:
        self._spans = spans

    def describe(self, attributes: Attributes) -> None:
        for span in self._spans:
            span.set_attributes(attributes)

    def fail(self, kind: str) -> None:
        for span in self._spans:
            span.set_attribute("error.type", kind)
            span.set_status(StatusCode.ERROR)


class Recorder:
    """Its provider is not made the global one, since libraries' own spans may quote what they handle."""

    def __init__(self, service: str, variables: Mapping[str, str]) -> None:
        protocol = variables.get("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL") or variables.get(
            "OTEL_EXPORTER_OTLP_PROTOCOL"
        )
        if protocol and protocol != "http/protobuf":
            _log.warning(
                "Traces are sent as http/protobuf, not %s. Name the collector's HTTP port.", protocol
            )
        resource = Resource.create({SERVICE_NAME: service}).merge(OTELResourceDetector().detect())
        self._provider = TracerProvider(resource=resource, shutdown_on_exit=False)
        self._provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
        self._tracer = self._provider.get_tracer("fanboard")

    def request(self, name: str, headers: Mapping[str, str]) -> AbstractContextManager[Span]:
        return self._span(name, SpanKind.SERVER, [_W3C.extract(headers)], {})

    def task(self, name: str, traceparents: Iterable[str | None]) -> AbstractContextManager[Span]:
        given = list(traceparents)
        parents = [_W3C.extract({"traceparent": each}) for each in dict.fromkeys(given) if each]
        return self._span(name, SpanKind.CONSUMER, parents, {"messaging.batch.message_count": len(given)})

    def call(self, name: str, attributes: Attributes) -> AbstractContextManager[Span]:
        return self._span(name, SpanKind.CLIENT, map(trace.set_span_in_context, _in_hand.get()), attributes)

    def in_hand(self) -> Sequence[trace.Span]:
        return _in_hand.get()

    @contextmanager
    def on_behalf_of(self, spans: Iterable[object]) -> Iterator[None]:
        before = _in_hand.set([span for span in spans if isinstance(span, trace.Span)])
        try:
            yield
        finally:
            _in_hand.reset(before)

    def traceparent(self) -> str | None:
        headers: dict[str, str] = {}
        for span in _in_hand.get():
            _W3C.inject(headers, trace.set_span_in_context(span))
        return headers.get("traceparent")

    def close(self) -> None:
        """In a thread, since the SDK would wait for a dead collector for longer than a shutdown may take."""
        closing = threading.Thread(target=self._provider.shutdown, daemon=True)
        closing.start()
        closing.join(_CLOSE_SECONDS)

    @contextmanager
    def _span(
        self, name: str, kind: SpanKind, parents: Iterable[Context], attributes: Attributes
    ) -> Iterator[Span]:
        started = (self._tracer.start_span(name, parent, kind, attributes) for parent in parents)
        spans = [span for span in started if span.is_recording()]
        copies, before = _Copies(spans), _in_hand.set(spans)
        try:
            yield copies
        except BaseException as error:
            copies.fail(type(error).__name__)
            raise
        finally:
            _in_hand.reset(before)
            for span in spans:
                span.end()
