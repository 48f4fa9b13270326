import pytest

from fanboard.local.backup import back_up, restore
from fanboard_domain.errors import Conflict, Invalid, NotFound, Unavailable
from store.engine import connect, transact
from store.schema import migrate
from store.tenants import create_tenant, list_tenants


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
    transact(engine, lambda connection: create_tenant(connection, "café"))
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
    restore(saved)
    back_up(tmp_path / "again")
    target = use(postgres.new_database())
    restore(tmp_path / "again")
    assert tenants_in(target) == ["café"]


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
