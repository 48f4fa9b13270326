"""The reads behind the dashboard. They take no lock, and each gives a bounded number of rows."""

from store.dashboard import board, fanouts, spending, work

__all__ = ["board", "fanouts", "spending", "work"]
