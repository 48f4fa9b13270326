"""Beat's scheduler. It keeps no state, since a second run of any task is harmless."""

from celery import beat


class Scheduler(beat.Scheduler):  # type: ignore[misc]
    def adjust(self, n: float | None, drift: float = 0) -> float | None:
        """Celery's wakes 10 ms before each run, and spins until it is due."""
        return n
