"""What serves every task: the Celery app, a worker's start, and what its process holds."""
