import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from pydantic import SecretStr

from fanboard.local import encryption_key, programs
from fanboard.local.backup import back_up, key_file_of, restore
from fanboard.local.postgres import PACKAGE
from fanboard_domain.board.verdicts import SummaryModel
from fanboard_domain.errors import Conflict, Invalid, NotFound, Unavailable
from store.db.engine import connect, transact
from store.db.schema import migrate
from store.tenants.models import set_model
from store.tenants.tenants import create_tenant, list_tenants
from tests.docs.pages import ROOT, tokens

KEY = "1" * 48


def tenants_in(url):
    engine = connect(url)
    try:
        return [tenant["name"] for tenant in transact(engine, list_tenants)]
    finally:
        engine.dispose()


@pytest.fixture(scope="module")
def filled(postgres):
    url = postgres.new_database()
    engine = connect(url)
    migrate(engine)
    own = SummaryModel(name="openai/own", api_key="sk-own")
    transact(engine, lambda db: set_model(db, create_tenant(db, "café"), own, SecretStr(KEY)))
    engine.dispose()
    return url


@pytest.fixture
def use(monkeypatch, tmp_path):
    monkeypatch.setenv("FANBOARD_HOME", str(tmp_path / "home"))

    def use(url):
        monkeypatch.setenv("FANBOARD_DATABASE_URL", url)
        return url

    use("")
    return use


@pytest.fixture
def saved(filled, use, tmp_path):
    use(filled)
    back_up(tmp_path / "saved")
    return tmp_path / "saved"


def test_backup_is_private_and_moves_through_a_stopped_local_stack(saved, use, postgres, tmp_path):
    assert saved.stat().st_mode & 0o777 == 0o600
    use("")
    key_file_of(saved).write_text(f"\ufeff{KEY}\r\n")
    restore(saved)
    assert back_up(tmp_path / "again").read_text() == KEY
    assert encryption_key.find(tmp_path / "home").get_secret_value() == KEY
    target = use(postgres.new_database())
    restore(tmp_path / "again")
    assert tenants_in(target) == ["café"]


@pytest.fixture
def offline(monkeypatch, tmp_path):
    """Nothing is cached, and every download fails. Gives a folder that has the server's own programs."""
    folder = programs.programs_of(*PACKAGE)
    monkeypatch.setattr(programs, "_cache", lambda: tmp_path / "cache")
    monkeypatch.setattr(sys, "executable", shutil.which("false"))
    return folder


@pytest.fixture
def older(tmp_path):
    """A folder whose pg_dump is too old for the server."""
    program = tmp_path / "older" / "pg_dump"
    program.parent.mkdir()
    program.write_text("#!/bin/sh\necho 'pg_dump (PostgreSQL) 12.4'\n")
    program.chmod(0o755)
    return program.parent


def test_machine_s_own_programs_of_the_server_s_version_spare_the_download(
    filled, use, postgres, offline, older, monkeypatch, tmp_path
):
    monkeypatch.setenv("PATH", f"{older}:{offline}")
    use(filled)
    back_up(tmp_path / "saved")
    target = use(postgres.new_database())
    restore(tmp_path / "saved")
    assert tenants_in(target) == ["café"]


@pytest.mark.skipif(Path(f"/usr/lib/postgresql/{PACKAGE[1]}/bin").exists(), reason="this machine has pg_dump")
def test_failed_download_names_the_program_to_install(filled, use, offline, older, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(older))
    use(filled)
    with pytest.raises(Unavailable, match=f"install PostgreSQL {PACKAGE[1]}'s client .* pg_dump") as failure:
        back_up(tmp_path / "saved")
    assert "fanboard up" not in failure.value.detail


def test_restore_never_overwrites(saved):
    with pytest.raises(Conflict, match="never overwrites"):
        restore(saved)


def test_cut_off_backup_restores_nothing_and_a_whole_one_can_follow(saved, use, postgres, tmp_path):
    (tmp_path / "cut").write_bytes(saved.read_bytes()[:-100])
    target = use(postgres.new_database())
    with pytest.raises(Unavailable, match="nothing was changed"):
        restore(tmp_path / "cut")
    restore(saved)
    assert tenants_in(target) == ["café"]


def test_failed_backup_keeps_the_earlier_one(saved, use, postgres):
    before = saved.read_bytes()
    use(postgres.new_database())
    with pytest.raises(NotFound, match="nothing to back up"):
        back_up(saved)
    assert saved.read_bytes() == before


def test_file_that_is_no_backup_is_refused(use, tmp_path):
    (tmp_path / "notes.sql").write_text("SELECT 1;")
    with pytest.raises(Invalid, match="is not a backup"):
        restore(tmp_path / "notes.sql")


def test_backup_of_an_unused_home_makes_no_database(use, tmp_path):
    with pytest.raises(NotFound, match="no local database"):
        back_up(tmp_path / "saved")
    assert not (tmp_path / "home").exists()


@pytest.mark.parametrize(("status", "kept"), [(0, "new"), (1, "old")])
def test_manual_s_compose_recipe_replaces_a_backup_only_with_a_whole_and_private_one(tmp_path, status, kept):
    (recipe,) = (
        t.content for t in tokens(ROOT / "docs/operating/running.md") if "-T postgres pg_dump" in t.content
    )
    saved = tmp_path / "fanboard.dump"
    saved.write_text("old")
    saved.chmod(0o600)
    docker = f"docker() {{ printf new; return {status}; }}"

    done = subprocess.run(["sh", "-c", f"{docker}\n{recipe}"], cwd=tmp_path)

    assert (done.returncode, saved.read_text(), saved.stat().st_mode & 0o777) == (status, kept, 0o600)
