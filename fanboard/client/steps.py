"""Each method is written once, as steps that do no I/O. A blocking or an asyncio driver then takes them."""

import time
from collections.abc import Callable, Coroutine, Generator
from functools import wraps
from typing import Any, Concatenate, Generic, ParamSpec, Protocol, Self, TypeVar, overload

import httpx

P = ParamSpec("P")
R = TypeVar("R")

# A step is a request to send, or seconds to sleep. It is answered with the response or the failure.
Steps = Generator[httpx.Request | float, httpx.Response | httpx.TransportError | None, R]


class Blocking(Protocol):
    def _run(self, steps: Steps[R]) -> R: ...


class Awaiting(Protocol):
    async def _run(self, steps: Steps[R]) -> R: ...


class method(Generic[P, R]):  # noqa: N801  A decorator, like `property`.
    """Turns steps into a method that blocks, or into a coroutine, as its owner's `_run` does."""

    def __init__(self, steps: Callable[Concatenate[Any, P], Steps[R]]) -> None:
        self.steps = steps
        self.__doc__ = steps.__doc__

    @overload
    def __get__(self, owner: None, kind: type, /) -> Self: ...
    @overload
    def __get__(self, owner: Blocking, kind: type, /) -> Callable[P, R]: ...
    @overload
    def __get__(self, owner: Awaiting, kind: type, /) -> Callable[P, Coroutine[Any, Any, R]]: ...
    def __get__(self, owner: Any, kind: type, /) -> Any:
        if owner is None:
            return self
        steps = self.steps.__get__(owner)
        return wraps(steps)(lambda *args, **kwargs: owner._run(steps(*args, **kwargs)))


def in_time_for(seconds: float, renewal: Steps[R]) -> Steps[R]:
    """So that what lasts `seconds` is renewed in time, tries come sooner, and one that hangs is replaced."""
    outcome = None
    while True:
        try:
            step = renewal.send(outcome)
        except StopIteration as finished:
            result: R = finished.value
            return result
        if isinstance(step, httpx.Request):
            limits = step.extensions["timeout"].items()
            step.extensions["timeout"] = {phase: min(limit, seconds / 3) for phase, limit in limits}
        outcome = yield step if isinstance(step, httpx.Request) else min(step, seconds / 10)


def run_blocking(steps: Steps[R], http: httpx.Client) -> R:
    outcome: httpx.Response | httpx.TransportError | None = None
    while True:
        try:
            step = steps.send(outcome)
            if isinstance(step, httpx.Request):
                outcome = http.send(step)
            else:
                time.sleep(step)
        except httpx.TransportError as error:
            outcome = error
        except StopIteration as finished:
            result: R = finished.value
            return result


async def run_awaiting(steps: Steps[R], http: httpx.AsyncClient) -> R:
    import asyncio  # Late, so that a blocking program does not wait for it.

    outcome: httpx.Response | httpx.TransportError | None = None
    while True:
        try:
            step = steps.send(outcome)
            outcome = await (http.send(step) if isinstance(step, httpx.Request) else asyncio.sleep(step))
        except httpx.TransportError as error:
            outcome = error
        except StopIteration as finished:
            result: R = finished.value
            return result
