from tests.jobs import fanboard, home, job, project  # noqa: F401
