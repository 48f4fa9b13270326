"""One JSON object a line, on standard error. No note's text and no credential may reach it."""

import logging
import re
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
    libraries.addFilter(_without_payload)
    formatter = structlog.stdlib.ProcessorFormatter
    libraries.setFormatter(formatter(processors=[formatter.remove_processors_meta, *finish]))
    # Below WARNING, Celery and the HTTP libraries log what passes through them.
    logging.basicConfig(level=logging.WARNING, handlers=[libraries], force=True)
    logging.captureWarnings(True)


def _without_payload(record: logging.LogRecord) -> bool:
    """Celery quotes a message that it cannot handle, and what a task raised. Only its own words are kept."""
    template = str(record.msg)
    if record.name.startswith("celery") and (record.exc_info or "message body" in template):
        task = record.args.get("name") if isinstance(record.args, dict) else None
        record.msg = f"Task {task} failed" if task else re.split(r"[%\n]", template.strip())[0].strip(" :(")
        record.args = ()
    return True


def _without_message(_: object, __: str, event: EventDict) -> EventDict:
    """An exception's message may quote a row or an argument, so only its type and its stack are logged."""
    raised = event.pop("exc_info", None)
    error = sys.exception() if raised is True else raised[1] if isinstance(raised, tuple) else raised
    if isinstance(error, BaseException):
        event["error"] = type(getattr(error, "orig", None) or error).__name__
        event["stack"] = "".join(traceback.format_tb(error.__traceback__))
    return event
