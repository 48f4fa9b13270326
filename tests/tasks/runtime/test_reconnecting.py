import socket
import sys

import pytest
from kombu.exceptions import OperationalError

from bench.stack import own_redis
from tasks import app


def test_however_long_redis_is_away_a_worker_tries_it_every_second(monkeypatch):
    pauses = []
    monkeypatch.setattr("kombu.utils.functional.sleep", lambda _: None)

    with own_redis() as redis, app.connection_for_read(redis.url) as connection:
        redis.kill()
        with pytest.raises(OperationalError):
            connection.ensure_connection(lambda _, pause: pauses.append(pause), 20)

    assert (len(pauses), max(pauses)) == (20, 1)


@pytest.mark.skipif(sys.platform != "linux", reason="the option has another name here")
def test_workers_connection_probes_a_silent_redis_within_seconds(redis_server):
    with app.connection_for_read(redis_server.url) as connection:
        pool = connection.default_channel.client.connection_pool
        line = pool.get_connection()
        idle_seconds = line._sock.getsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE)
        pool.release(line)

    assert idle_seconds == 5
