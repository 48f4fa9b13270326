"""A check's result, and running one under a time limit."""

import re
import threading
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Literal

from fanboard_domain.errors import FanboardError

_LOGIN_IN_URL = re.compile(r"(?<=://)\S*@")


@dataclass(frozen=True, slots=True)
class Finding:
    check: str
    status: Literal["ok", "failed", "skipped"]
    detail: str
    remedy: str | None = None

    @property
    def is_ok(self) -> bool:
        return self.status == "ok"


def examine(check: str, look: Callable[[], str], remedy: str, seconds: float = 15) -> Finding:
    """`look` says what it saw, or raises a `FanboardError`. One that hangs is left behind in its thread."""
    outcome: Future[str] = Future()

    def run() -> None:
        try:
            outcome.set_result(look())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    try:
        return Finding(check, "ok", _LOGIN_IN_URL.sub("", outcome.result(seconds)))
    except FanboardError as error:
        trouble = _LOGIN_IN_URL.sub("", error.detail)
    except TimeoutError:
        trouble = f"There was no answer within {seconds:g} s."
    except Exception as error:
        trouble = f"The check failed with {type(error).__name__}."
    return Finding(check, "failed", trouble, remedy)


def skipped(check: str, why: str) -> Finding:
    return Finding(check, "skipped", why)
