"""The Celery app and its tasks. `celery -A tasks worker` and `celery -A tasks beat` find it here."""

from tasks.runtime.celery_app import app

__all__ = ["app"]
