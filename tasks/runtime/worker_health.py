"""A worker answers no probe cheaply, so it shows its health in a file, as beat does."""

from pathlib import Path
from typing import Any

from celery import bootsteps

from tasks.runtime.celery_app import app
from tasks.runtime.logs import log

_TOUCH_SECONDS = 5


def show_health(file: Path) -> None:
    """The loop that takes tasks touches it, so it goes stale if that loop is stuck or has lost Redis."""

    def touch() -> bool:
        try:
            file.touch()
        except OSError as error:
            log.warning("`fanboard worker --check` will fail", file=file, reason=error.strerror)
            return False
        return True

    class Touching(bootsteps.StartStopStep):  # type: ignore[misc]
        """Celery starts and stops a consumer's step with each connection."""

        requires = ("celery.worker.consumer.tasks:Tasks",)
        timer: Any = None

        def start(self, consumer: Any) -> None:
            if touch():
                self.timer = consumer.timer.call_repeatedly(_TOUCH_SECONDS, touch)

        def stop(self, _: Any) -> None:
            if self.timer:
                self.timer.cancel()

    app.steps["consumer"].add(Touching)
