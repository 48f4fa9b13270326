import threading

from tasks.runtime import database_watch
from tests.stack import eventually


def test_a_worker_is_cut_off_while_the_database_is_silent_but_not_while_it_refuses(monkeypatch):
    monkeypatch.setattr(database_watch, "_SILENCE_SECONDS", 0.2)
    is_reachable = threading.Event()

    def refuse():
        is_reachable.wait()
        raise ConnectionRefusedError

    database_watch.start(refuse)
    try:
        eventually(database_watch.is_cut_off)
    finally:
        is_reachable.set()
    eventually(lambda: not database_watch.is_cut_off())
