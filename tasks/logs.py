"""One JSON object a line, on standard error. No note's text and no credential may reach it."""

import logging
import sys
import traceback
from typing import Any

import structlog
from structlog.typing import EventDict

log: Any = structlog.get_logger()


def configure(level: str) -> None:
    finish: list[Any] = [
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso", key="time"),
        _without_message,
        structlog.processors.JSONRenderer(default=str),
    ]
    structlog.configure(
        processors=finish,
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=structlog.WriteLoggerFactory(sys.stderr),
        cache_logger_on_first_use=True,
    )
    libraries = logging.StreamHandler(sys.stderr)
    formatter = structlog.stdlib.ProcessorFormatter
    libraries.setFormatter(formatter(processors=[formatter.remove_processors_meta, *finish]))
    # Below WARNING, Celery and the HTTP libraries log what passes through them.
    logging.basicConfig(level=logging.WARNING, handlers=[libraries], force=True)
    logging.captureWarnings(True)


def _without_message(_: object, __: str, event: EventDict) -> EventDict:
    """An exception's message may quote a row or an argument, so only its type and its stack are logged."""
    raised = event.pop("exc_info", None)
    error = sys.exception() if raised is True else raised[1] if isinstance(raised, tuple) else raised
    if isinstance(error, BaseException):
        event["error"] = type(getattr(error, "orig", None) or error).__name__
        event["stack"] = "".join(traceback.format_tb(error.__traceback__))
    return event
