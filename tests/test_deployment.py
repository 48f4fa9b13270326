"""The service as production runs it: behind PgBouncer in transaction mode, with passwords and TLS."""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import psycopg
import pytest
import redis

from bench.fork_server import ForkedChild
from fanboard.local import commands
from fanboard.local.account import access_to, hand_over
from fanboard.local.child import Child
from fanboard.local.ports import HOST, free_port
from fanboard.local.postgres import Postgres
from fanboard.local.redis import Redis
from fanboard.local.stack import running_stack
from fanboard.local.state import State
from store.db.engine import connect, transact
from tests.certificates import certify
from tests.running import Fanout, answers, environment, eventually, fanboard, stub_model

pytestmark = pytest.mark.long

# Two server connections for all clients, so that each client's transactions move between them.
PGBOUNCER = """\
[databases]
fanboard = host={host} port={postgres_port}
[pgbouncer]
listen_addr = {host}
listen_port = {port}
unix_socket_dir =
pool_mode = transaction
default_pool_size = 2
server_round_robin = 1
auth_type = scram-sha-256
auth_file = {folder}/users
client_tls_sslmode = require
client_tls_cert_file = {folder}/server.crt
client_tls_key_file = {folder}/server.key
server_tls_sslmode = verify-ca
server_tls_ca_file = {folder}/server.crt
"""


def install(certificate, folder):
    for file in (certificate, certificate.with_suffix(".key")):
        hand_over(shutil.copy(file, folder))


class PgBouncer(Child):
    def __init__(self, program, folder, postgres):
        super().__init__("pgbouncer", [program], folder / "log")
        self.port, self._folder, self._postgres = free_port(), folder, postgres

    def spawn(self):
        (self._folder / "users").write_text(f'"fanboard" "{urlsplit(self._postgres.url).password}"\n')
        with access_to(self._folder) as (folder, options):
            places = {"host": HOST, "port": self.port, "postgres_port": self._postgres.port, "folder": folder}
            (self._folder / "ini").write_text(PGBOUNCER.format(**places))
            for path in (self._folder, self._folder / "users", self._folder / "ini"):
                hand_over(path)
            self._spawn([*self._command, folder / "ini"], **options)


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    return certify(tmp_path_factory.mktemp("certificate"))


@pytest.fixture(scope="module")
def database_url(tmp_path_factory, certificate):
    program = shutil.which("pgbouncer", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
    if not program:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("pgbouncer is not installed")
    home, folder = tmp_path_factory.mktemp("postgres"), tmp_path_factory.mktemp("pgbouncer")
    postgres, data = Postgres(home, durable=False), home / "postgres" / "data"
    (data / "postgresql.auto.conf").write_text("ssl = on\n")
    (data / "pg_hba.conf").write_text(f"hostssl all all {HOST}/32 scram-sha-256\n")
    install(certificate, data)
    install(certificate, folder)
    bouncer = PgBouncer(program, folder, postgres)
    try:
        postgres.start()
        bouncer.spawn()
        eventually(lambda: "process up" in bouncer.output() or not bouncer.pid)
        assert bouncer.pid, bouncer.output()
        url = postgres.url.replace(f":{postgres.port}/", f":{bouncer.port}/")
        yield f"{url}?sslmode=verify-full&sslrootcert={certificate}"
    finally:
        bouncer.kill()
        postgres.stop()


@pytest.fixture(scope="module")
def redis_url(tmp_path_factory, certificate):
    folder = tmp_path_factory.mktemp("redis")
    server = Redis(folder)
    with (folder / "redis.conf").open("a") as configuration:
        configuration.write(f"port 0\ntls-port {server.port}\ntls-auth-clients no\n")
        configuration.write(f"tls-cert-file {certificate}\ntls-key-file {certificate.with_suffix('.key')}\n")
    try:
        server.start()
        yield f"{server.url.replace('redis:', 'rediss:')}?ssl_ca_certs={certificate}"
    finally:
        server.stop()


def test_notes_are_shared_through_pgbouncer_with_tls_on_both_servers(
    database_url, redis_url, tmp_path, monkeypatch
):
    monkeypatch.setattr(commands, "Child", ForkedChild)
    notes = [f"Setting number {number} is read in config/app.toml:{number}." for number in range(40)]
    with stub_model(tmp_path) as model:
        env = environment(database_url=database_url, redis_url=redis_url, **model)
        with running_stack(tmp_path, env=env) as connection, ThreadPoolExecutor(4) as pool:
            fanout = Fanout(connection.url, connection.api_key)
            assert [answer["rejected"] for answer in pool.map(fanout.share, notes)] == [[]] * len(notes)
            assert sorted(fanout.notes()) == sorted(notes)
            assert [child.name for child in State.read(tmp_path).children] == [
                "api",
                "worker",
                "verifier",
                "beat",
            ]
    assert not answers(f"{connection.url}/healthz")


def test_statements_are_prepared_only_where_no_pooler_is_in_the_way(database_url, postgres):
    def prepared_by(url):
        engine = connect(url)
        count = "SELECT count(*) FROM pg_prepared_statements"
        counts = [transact(engine, lambda link: link.exec_driver_sql(count).scalar()) for _ in range(12)]
        engine.dispose()
        return max(counts)

    assert prepared_by(database_url) == 0
    assert prepared_by(postgres.url) > 0


def test_backup_refuses_a_pooler_whose_connections_it_would_spoil(database_url, tmp_path):
    done = fanboard("backup", tmp_path / "saved", database_url=database_url)
    assert "PostgreSQL itself" in done.stderr


def test_queue_refuses_a_redis_whose_certificate_it_does_not_trust(redis_url):
    program = "from tasks import app; app.connection_for_write().connect()"
    env = environment(redis_url=redis_url.partition("?")[0])
    done = subprocess.run([sys.executable, "-c", program], env=env, capture_output=True, text=True)
    assert "certificate verify failed" in done.stderr


def test_servers_of_these_tests_refuse_plain_connections(database_url, redis_url):
    with pytest.raises(psycopg.OperationalError, match="SSL required"):
        psycopg.connect(database_url.replace("verify-full", "disable"))
    with (
        pytest.raises(redis.ConnectionError),
        redis.from_url(redis_url.partition("?")[0].replace("ss:", "s:")) as plain,
    ):
        plain.ping()
