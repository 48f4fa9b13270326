"""OpenTelemetry traces. Until `start` switches them on, a span does nothing and the SDK is not loaded."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING

from fanboard_tracing.span import Attributes, Span

if TYPE_CHECKING:
    from fanboard_tracing.otlp import Recorder

__all__ = [
    "Span",
    "call",
    "in_hand",
    "is_on",
    "is_wanted",
    "on_behalf_of",
    "request",
    "spare_the_sdk",
    "start",
    "stop",
    "task",
    "traceparent",
]

_NOTHING = nullcontext(Span())
_recorder: "Recorder | None" = None


def is_wanted(variables: Mapping[str, str]) -> bool:
    """By OpenTelemetry's own variables: they name a collector, and do not switch traces off."""
    endpoint = variables.get("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT") or variables.get(
        "OTEL_EXPORTER_OTLP_ENDPOINT"
    )
    disabled = variables.get("OTEL_SDK_DISABLED", "").strip().lower() == "true"
    return bool(endpoint) and not disabled and "otlp" in (variables.get("OTEL_TRACES_EXPORTER") or "otlp")


def spare_the_sdk(variables: Mapping[str, str]) -> None:
    """For a process of our own, before it imports redis-py, which loads the SDK wherever it is installed."""
    if not is_wanted(variables):
        sys.modules.setdefault("opentelemetry.sdk", None)  # type: ignore[arg-type]


def start(service: str, variables: Mapping[str, str]) -> None:
    global _recorder
    if is_wanted(variables):
        from fanboard_tracing.otlp import Recorder

        _recorder = Recorder(service, variables)


def is_on() -> bool:
    return _recorder is not None


def stop() -> None:
    """Send the spans that are left, if the collector takes them promptly."""
    if _recorder:
        _recorder.close()


def request(name: str, headers: Mapping[str, str]) -> AbstractContextManager[Span]:
    """Serving a caller: under its `traceparent`, or else in a new trace."""
    return _recorder.request(name, headers) if _recorder else _NOTHING


def task(name: str, traceparents: Iterable[str | None]) -> AbstractContextManager[Span]:
    """Serving a batch. Each request that is traced gets a copy of the span, so its trace is whole."""
    return _recorder.task(name, traceparents) if _recorder else _NOTHING


def call(name: str, attributes: Attributes) -> AbstractContextManager[Span]:
    """Calling another service, for the request or the batch in hand."""
    return _recorder.call(name, attributes) if _recorder else _NOTHING


def in_hand() -> Sequence[object]:
    """The spans of the request or the batch in hand, for another thread's `on_behalf_of`."""
    return _recorder.in_hand() if _recorder else ()


def on_behalf_of(spans: Iterable[object]) -> AbstractContextManager[object]:
    """Meanwhile a `call` is in all of their traces."""
    return _recorder.on_behalf_of(spans) if _recorder else _NOTHING


def traceparent() -> str | None:
    """What a message must carry for `task` to continue the trace of the request in hand."""
    return _recorder.traceparent() if _recorder else None
