"""The Celery app and its tasks. `celery -A tasks worker` and `celery -A tasks beat` find it here."""

from tasks.celery import app

__all__ = ["app"]
