import threading
import time

import pytest
from redis import Redis

from fanboard.doctor import servers
from fanboard.doctor.findings import examine
from fanboard.local.ports import free_port
from fanboard.local.redis import Redis as OwnRedis
from fanboard_domain.errors import Unavailable
from fanboard_domain.messages import SWEPT_KEY


@pytest.fixture
def unused_redis(redis_server):
    return redis_server.url.removesuffix("/0") + "/8"


def test_check_that_hangs_fails_at_its_limit():
    release = threading.Event()

    finding = examine("slow", release.wait, "Mend it.", seconds=0.05)
    release.set()

    assert (finding.status, finding.remedy) == ("failed", "Mend it.")
    assert "no answer" in finding.detail


def test_no_finding_shows_the_login_of_a_url():
    assert examine("api", lambda: "https://ann:p@ss@host/x is up", "").detail == "https://host/x is up"


def test_absent_beat_is_noticed(unused_redis, monkeypatch):
    monkeypatch.setattr(servers, "_BEAT_SECONDS", 0)

    with pytest.raises(Unavailable, match="reconciler"):
        servers.beat(unused_redis)


def test_sweep_is_overdue_after_three_intervals(unused_redis):
    with Redis.from_url(unused_redis) as redis:
        redis.set(SWEPT_KEY, time.time() - 1000)

    assert "ago" in servers.sweeper(unused_redis, 400)
    with pytest.raises(Unavailable, match="due every 300 s"):
        servers.sweeper(unused_redis, 300)


@pytest.mark.parametrize("database", [0, 1])
def test_cluster_is_refused_by_name(tmp_path, database):
    server = OwnRedis(tmp_path)
    with (tmp_path / "redis.conf").open("a") as configuration:
        configuration.write(f"cluster-enabled yes\ncluster-port {free_port()}\n")
    try:
        server.start()
        with pytest.raises(Unavailable, match="Redis Cluster"):
            servers.redis(f"{server.url.removesuffix('0')}{database}")
    finally:
        server.kill()
