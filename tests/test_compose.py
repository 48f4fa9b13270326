"""The Compose file, without a Docker engine: Compose checks it, and its commands run as processes."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from bench.fork_server import ForkedChild
from fanboard.local.ports import HOST, free_port
from fanboard.local.programs import programs_of
from tests.running import Fanout, environment, eventually, stub_model
from tests.servers import own_redis

ROOT = Path(__file__).parents[1]
REQUIRED = {"POSTGRES_PASSWORD": "p" * 8, "REDIS_PASSWORD": "r" * 8, "FANBOARD_SUMMARY_MODEL": "openai/stub"}


def configure(folder, values):
    """`docker compose config`, after filling in .env.example as a user would."""
    text = (ROOT / ".env.example").read_text()
    for name, value in values.items():
        text = text.replace(f"\n{name}=\n", f"\n{name}={value}\n")
    (folder / ".env").write_text(text)
    shutil.copy(ROOT / "docker-compose.yml", folder)
    command = [programs_of("docker-compose", 5) / "docker-compose", "config", "--format", "json"]
    return subprocess.run(command, cwd=folder, env={"HOME": str(folder)}, capture_output=True, text=True)


@pytest.fixture(scope="module")
def services(tmp_path_factory):
    done = configure(tmp_path_factory.mktemp("compose"), REQUIRED)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)["services"]


@pytest.mark.parametrize("missing", REQUIRED)
def test_no_password_and_no_model_has_a_default(tmp_path, missing):
    done = configure(tmp_path, {name: value for name, value in REQUIRED.items() if name != missing})
    assert done.returncode
    assert f"{missing} is missing a value: Set it in .env" in done.stderr


def test_only_the_api_is_published_and_only_on_loopback(services):
    published = [(name, port["host_ip"]) for name, each in services.items() for port in each.get("ports", [])]
    assert published == [("api", HOST)]


def test_parts_stop_and_wait_for_the_migration_and_the_database_has_a_volume(services):
    for part in ("api", "worker", "beat"):
        assert services[part]["depends_on"]["migrate"]["condition"] == "service_completed_successfully"
        assert services[part]["depends_on"]["migrate"]["restart"] is True
    assert [volume["type"] for volume in services["postgres"]["volumes"]] == ["volume"]


@pytest.mark.long
def test_its_commands_make_a_working_service(services, postgres, tmp_path):
    port = str(free_port())

    def here(words):
        return [word.replace("0.0.0.0", HOST).replace("8640", port).replace("$$", "$") for word in words]

    with ExitStack() as cleanup:
        model, redis = cleanup.enter_context(stub_model(tmp_path)), cleanup.enter_context(own_redis())
        servers = environment(database_url=postgres.new_database(), redis_url=redis.url, **model)
        path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}", "no_proxy": HOST}
        env = services["worker"]["environment"] | servers | path | {"TMPDIR": str(tmp_path)}

        def run(*words):
            return subprocess.run(here(words), env=env, capture_output=True, text=True)

        def is_healthy(name):
            return run(*services[name]["healthcheck"]["test"][1:]).returncode == 0

        assert run(*services["migrate"]["command"]).returncode == 0
        assert not is_healthy("api")
        assert not is_healthy("worker")
        assert not is_healthy("beat")
        parts = [
            ForkedChild(
                name,
                [sys.executable, "-P", "-m", *here(services[name]["command"])],
                tmp_path / f"{name}.log",
                env,
            )
            for name in ["beat", "worker", "api"]
        ]
        for part in parts:
            part.spawn()
            cleanup.callback(part.kill)
        api_key = json.loads(run("fanboard", "tenant", "create", "default").stdout)["api_key"]
        eventually(lambda: is_healthy("api") and is_healthy("worker") and is_healthy("beat"))
        assert Fanout(f"http://{HOST}:{port}", api_key).share("The port is set in app.toml:4.")["admitted"]
        assert all(part.pid for part in parts)

        parts[0].kill()
        os.utime(next(tmp_path.glob("fanboard-beat-*")), (0, 0))
        assert not is_healthy("beat")
