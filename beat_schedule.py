"""What Celery beat runs, and when. Any number of beats may run, since a second run of any is harmless."""

import os
import tempfile
from pathlib import Path

from fanboard_domain.settings import Settings

_SWEEP_SECONDS = Settings.read(os.environ).sweep_interval_seconds
_RECONCILE_SECONDS = 2
_SCHEDULES_SECONDS = 5

# Beat touches this whenever it has sent a task, and `fanboard beat --check` looks at its age.
HEALTH_FILE = Path(tempfile.gettempdir(), f"fanboard-beat-{os.getuid()}")
HEALTHY_SECONDS = 30

# Each expires when the next is due, so runs that found no worker do not pile up.
beat_schedule = {
    "sweep-boards": {
        "task": "tasks.sweep",
        "schedule": _SWEEP_SECONDS,
        "options": {"expires": _SWEEP_SECONDS},
    },
    "reconcile": {
        "task": "tasks.reconcile",
        "schedule": _RECONCILE_SECONDS,
        "options": {"expires": _RECONCILE_SECONDS},
    },
    "start-schedules": {
        "task": "tasks.start_schedules",
        "schedule": _SCHEDULES_SECONDS,
        "options": {"expires": _SCHEDULES_SECONDS},
    },
}
