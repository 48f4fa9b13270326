"""A Redis primary and its replica, and a Sentinel to watch them."""

import secrets
import socket
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import redis

from bench.stack import eventually
from fanboard.local.child import Child
from fanboard.local.ports import HOST, free_port
from fanboard.local.programs import programs_of
from fanboard.local.redis import PACKAGE, Redis

SERVICE = "fanboard"


class Node(Redis):
    """A private Redis with the pair's password."""

    def __init__(self, folder: Path, password: str) -> None:
        folder.mkdir()
        super().__init__(folder)
        self.url = f"redis://:{password}@{HOST}:{self.port}/0"
        with (folder / "redis.conf").open("a") as configuration:
            configuration.write(
                f"requirepass {password}\nmasterauth {password}\nrepl-diskless-sync-delay 0\n"
            )

    def ask(self, *command: str | int) -> Any:
        with redis.Redis.from_url(self.url) as server:
            return server.execute_command(*command)

    def spawn(self) -> None:
        (self.log.parents[1] / "dump.rdb").unlink(missing_ok=True)  # A replica keeps what it was first sent.
        super().spawn()


class Pair:
    def __init__(self, folder: Path) -> None:
        self.folder, self.password = folder, secrets.token_hex(24)
        self.primary, self.replica = (Node(folder / name, self.password) for name in "ab")

    def link(self) -> None:
        self.replica.ask("REPLICAOF", HOST, self.primary.port)
        eventually(lambda: self.replica.ask("INFO")["master_link_status"] == "up")

    def swap(self) -> None:
        """As a hosted Redis fails over: the old primary keeps its connections, and refuses their writes."""
        self.primary, self.replica = self.replica, self.primary
        self.primary.ask("REPLICAOF", "NO", "ONE")
        self.replica.ask("REPLICAOF", HOST, self.primary.port)


@dataclass(frozen=True, slots=True)
class Sentinel:
    url: str
    pair: Pair
    client: redis.Redis

    def kill_primary(self) -> None:
        """Until now it has been patient, or a busy machine would have caused failovers of its own."""
        self.pair.primary.kill()
        self.client.sentinel_set(SERVICE, "down-after-milliseconds", 2000)


@contextmanager
def own_pair() -> Iterator[Pair]:
    with tempfile.TemporaryDirectory(prefix="fanboard-server-") as folder, ExitStack() as started:
        pair = Pair(Path(folder))
        for node in (pair.primary, pair.replica):
            started.callback(node.kill)
            node.start()
        pair.link()
        yield pair


@contextmanager
def own_sentinel(pair: Pair) -> Iterator[Sentinel]:
    """It knows the replica. Before it in its URL stands a Sentinel that is away."""
    port, password, configuration = free_port(), secrets.token_hex(24), pair.folder / "sentinel.conf"
    configuration.write_text(
        f"bind {HOST}\nport {port}\nrequirepass {password}\nlocale-collate C\n"
        f"sentinel monitor {SERVICE} {HOST} {pair.primary.port} 1\n"
        f"sentinel auth-pass {SERVICE} {pair.password}\n"
        f"sentinel down-after-milliseconds {SERVICE} 600000\n"
        f"sentinel failover-timeout {SERVICE} 10000\n"
    )
    command: list[str | Path] = [programs_of(*PACKAGE) / "redis-server", configuration, "--sentinel"]
    sentinel = Child("sentinel", command, pair.folder / "sentinel.log")

    def knows_the_replica() -> bool:
        with suppress(redis.RedisError):
            return any(each.get("master-link-status") == "ok" for each in asked.sentinel_slaves(SERVICE))
        return False

    with ExitStack() as stack:
        asked = stack.enter_context(redis.Redis(HOST, port, password=password))
        away = stack.enter_context(socket.socket())
        away.bind((HOST, 0))  # So that no other server takes its port.
        stack.callback(sentinel.kill)
        sentinel.spawn()
        eventually(knows_the_replica)
        hosts = f"{HOST}:{away.getsockname()[1]},{HOST}:{port}"
        url = f"redis+sentinel://:{pair.password}@{hosts}/{SERVICE}/0?sentinel_password={password}"
        yield Sentinel(url, pair, asked)
