import subprocess
import sys

from fanboard.local.ports import free_port
from tests.stack import clean_environment

ENQUEUE = """
from tasks.runtime import celery_app, logs
logs.configure("INFO")
celery_app.enqueue_or_log(celery_app.Task.ADMIT, "private words")
"""


def test_a_batch_that_cannot_be_enqueued_is_logged_without_its_text():
    environment = clean_environment() | {"FANBOARD_REDIS_URL": f"redis://127.0.0.1:{free_port()}"}

    done = subprocess.run(
        [sys.executable, "-P", "-c", ENQUEUE], env=environment, capture_output=True, text=True
    )

    assert done.returncode == 0
    assert "A batch could not be enqueued" in done.stderr
    assert "private words" not in done.stderr
