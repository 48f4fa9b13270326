from tests.jobs import either_way, elsewhere, fanboard, home, job, project, root  # noqa: F401
