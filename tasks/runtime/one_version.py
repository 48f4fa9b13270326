"""A worker runs only the tasks that a process of its own version sent."""

from collections.abc import Callable

from celery.platforms import EX_FAILURE
from celery.worker import state

from fanboard_domain.errors import Conflict
from fanboard_domain.version import VERSION
from store.db import schema
from tasks.runtime.logs import log
from tasks.runtime.process import current


def guarded(task: Callable[..., None]) -> Callable[..., None]:
    """A dropped task loses nothing: its API sends it again, or the reconciler derives it again."""

    def run(*arguments: str, version: str | None = None) -> None:
        if version == VERSION:
            task(*arguments)
        else:
            _refuse(version)

    return run


def _refuse(version: str | None) -> None:
    """The database says which of the two has the wrong version. If it is this worker, the worker exits."""
    try:
        current().autocommit(schema.require_current)
    except Conflict as refusal:
        log.error(refusal.detail)
        state.should_stop = EX_FAILURE
    else:
        remedy = f"If this goes on, stop the API or beat that is not of version {VERSION}, and upgrade it."
        log.warning(f"A task of another version was dropped. {remedy}", version=version)
