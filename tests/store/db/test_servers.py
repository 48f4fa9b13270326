"""Servers other than the local stack's own: older ones, and one behind a proxy."""

import socket
import struct
import threading
from contextlib import suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer

import pytest

from fanboard.local import postgres as local
from fanboard.local.backup import back_up
from fanboard.local.ports import HOST
from fanboard_domain.errors import Conflict
from store.db import engine, schema
from tests.servers import own_postgres

# BackendKeyData and its length, which the process id follows.
KEY_DATA = b"K" + struct.pack("!i", 12)


@pytest.fixture
def proxied(postgres):
    """A proxy like Neon's: a connection of the server's for each client, under a made-up process id."""

    def pipe(source, sink, rewrites):
        with suppress(OSError):
            while data := source.recv(65_536):
                if rewrites and KEY_DATA in data:
                    before, _, after = data.partition(KEY_DATA)
                    data, rewrites = before + KEY_DATA + struct.pack("!i", 2**31 - 1) + after[4:], False
                sink.sendall(data)
            sink.shutdown(socket.SHUT_WR)

    class Proxy(BaseRequestHandler):
        def handle(self):
            with socket.create_connection((HOST, postgres.port)) as server:
                threading.Thread(target=pipe, args=[self.request, server, False], daemon=True).start()
                pipe(server, self.request, True)

    with ThreadingTCPServer((HOST, 0), Proxy) as proxy:
        threading.Thread(target=proxy.serve_forever, args=[0.01], daemon=True).start()
        yield postgres.new_database().replace(f":{postgres.port}/", f":{proxy.server_address[1]}/")
        proxy.shutdown()


def test_backup_goes_through_a_proxy_that_makes_up_process_ids(proxied, tmp_path, monkeypatch):
    monkeypatch.setenv("FANBOARD_DATABASE_URL", proxied)
    monkeypatch.setattr(engine, "_BACKEND_EXITS_SECONDS", 60)  # A slow exit would pass for a pooler.
    database = engine.connect(proxied)
    schema.migrate(database)
    announced = engine.transact(database, lambda db: db.connection.driver_connection.info.backend_pid)
    database.dispose()

    back_up(tmp_path / "saved")

    assert (announced, (tmp_path / "saved").read_bytes()[:5]) == (2**31 - 1, b"PGDMP")


@pytest.fixture
def server_of(request, monkeypatch):
    monkeypatch.setattr(local, "PACKAGE", ("postgresql", request.param))
    with own_postgres() as server:
        yield (database := engine.connect(server.url))
        database.dispose()


@pytest.mark.long
@pytest.mark.parametrize("server_of", [schema.LOWEST_POSTGRESQL], indirect=True)
def test_lowest_postgresql_is_migrated(server_of):
    schema.migrate(server_of)

    assert engine.transact(server_of, schema.current_revision) == schema.revisions()[-1]


@pytest.mark.long
@pytest.mark.parametrize("server_of", [schema.LOWEST_POSTGRESQL - 1], indirect=True)
def test_older_postgresql_is_refused_with_the_version_that_is_needed(server_of):
    for start in (schema.upgrade, schema.require_current):
        with pytest.raises(Conflict, match=f"PostgreSQL {schema.LOWEST_POSTGRESQL} or later"):
            engine.transact(server_of, start)
