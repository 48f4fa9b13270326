"""Beat answers nothing, so it shows its health in a file."""

from celery import signals

from beat_schedule import HEALTH_FILE
from tasks.runtime.logs import log


def show_health(**_: object) -> None:
    signals.after_task_publish.connect(_touch)


def _touch(**_: object) -> None:
    try:
        HEALTH_FILE.touch()
    except OSError as error:
        signals.after_task_publish.disconnect(_touch)
        log.warning("`fanboard beat --check` will fail", file=HEALTH_FILE, reason=error.strerror)
