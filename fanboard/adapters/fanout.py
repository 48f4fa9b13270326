"""The root session that an adapter spawns its workers from."""

from contextlib import ExitStack
from typing import Self

from fanboard.adapters.worker import end_session, ending_of
from fanboard.client import Client, Session


class BaseFanout:
    """A new fan-out with a rolling board, or more workers for a `root` that exists. It needs an API key.

    Leaving a `with` block ends a root that was made here. Threads and tasks may share a fan-out.
    """

    def __init__(
        self, root: str | Session, *, topic: str | None = None, client: Client | None = None
    ) -> None:
        if not isinstance(root, str | Session):
            raise TypeError(f"A fan-out takes a title or a blocking Session, not {type(root).__name__}.")
        if isinstance(root, Session) and (topic or client):
            raise TypeError("A root that exists already has its topic and its client.")
        self._owns_root = isinstance(root, str)
        with ExitStack() as opened:
            if isinstance(root, str):
                client = client or opened.enter_context(Client())
                root = client.create_session(root, board={"mode": "rolling", "topic": topic})
            self.root, self._opened = root, opened.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        with self._opened:
            if self._owns_root:
                self.root._run(end_session(self.root, ending_of(error)))
