"""A secret is masked where it is first seen, and none lands."""

import secrets

import pytest

from tests.groups import sql
from tests.runners import until

SAY = (
    'curl -fsS -H "Authorization: Bearer $FANBOARD_TOKEN" "$FANBOARD_URL/v1/sessions/$FANBOARD_SESSION/tools/'
)


@pytest.fixture
def token(tmp_path):
    (tmp_path / "token").write_text(token := "gh" + f"p_{secrets.token_hex(18)}")
    return token


@pytest.fixture
def own_value(home, monkeypatch):
    """One of the runner's environment that has no telling shape, and that agents are given."""
    monkeypatch.setenv("OPENROUTER_API_KEY", value := secrets.token_hex(12))
    return value


def tables_holding(stack, *texts):
    tables = sql(stack, "SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
    holds = 'SELECT 1 FROM "{}" AS stored WHERE strpos(stored::text, :text) > 0 LIMIT 1'
    return [name for (name,) in tables for text in texts if sql(stack, holds.format(name), text=text)]


def test_none_is_stored_from_a_log_a_summary_a_reason_or_a_diff(job, stack, tmp_path, token, own_value):
    both = f"$(cat {tmp_path}/token) $OPENROUTER_API_KEY"
    body = secrets.token_hex(32)
    (tmp_path / "key").write_text(f"{body}\n-----END PRIVATE KEY-----\n")

    ran = job(
        *("-j5", "--check", f'test ! -e checked || {{ echo "Error: {both}"; false; }}'),
        in_pieces=f"touch a; head -c 20 {tmp_path}/token; echo aside >&2; sleep 1.3; "
        f"tail -c 20 {tmp_path}/token",
        key=f"echo -----BEGIN PRIVATE KEY-----; sleep 1.3; cat {tmp_path}/key",
        failing=f"echo {both} | tee file >&2; printf '\\0%s' {both} > binary; exit 1",
        checked="touch checked",
        coloured=rf"head -c 20 {tmp_path}/token; printf '\033[1m'; tail -c 20 {tmp_path}/token; false",
        saying="touch b; "
        f"""{SAY}worker_complete" -d "{{\\"summary\\": \\"Used $(cat {tmp_path}/token)\\"}}" """,
    )

    assert (ran.in_pieces.result, ran.saying.result) == ("[secret]", "Used [secret]")
    assert "[secret] [secret]" in ran.failing.reason
    assert "Error: [secret]" in ran.checked.reason
    assert tables_holding(stack, token[:20], token[20:], own_value, body) == []
    assert token not in ran.said


def test_change_that_adds_one_does_not_land_and_a_tests_password_does(
    job, fanboard, project, tmp_path, token, own_value
):
    project.commit({"fixture": (known := "gh" + f"p_{secrets.token_hex(18)}")})
    project.commit({".gitignore": ".env", ".worktreeinclude": ".env"})
    (project.folder / ".env").write_text(f"export DB_PASSWORD='{secrets.token_hex(8)}'\n")

    ran = job(
        text=f"echo TOKEN=$(cat {tmp_path}/token) > .env.bak",
        binary=f"(head -c 1048570 /dev/zero; cat {tmp_path}/token) > blob",
        value="echo $OPENROUTER_API_KEY > settings",
        password="""echo 'login(password="secret123")' > test_login.py""",
        moved="mv fixture moved",
        wide=f"iconv -t UTF-16 {tmp_path}/token > wide",
        encoded=f"echo token: $(base64 {tmp_path}/token) > secret.yaml",
        copied="cp .env .env.example",
    )

    assert "token in wide" in ran.wide.reason
    assert "in base64, in secret.yaml" in ran.encoded.reason
    assert "the value of DB_PASSWORD in .env.example" in ran.copied.reason
    assert "a provider's token in .env.bak" in ran.text.reason
    assert "a provider's token in blob" in ran.binary.reason
    assert "the value of OPENROUTER_API_KEY in settings" in ran.value.reason
    assert (project.read("test_login.py"), project.read("moved")) == ('login(password="secret123")', known)
    assert "+TOKEN=[secret]" in fanboard("logs", "text", "--diff").stdout
    assert 'password="secret123"' in fanboard("logs", "password", "--diff").stdout


def test_nothing_reaches_a_remote_before_it_has_passed(job, project, tmp_path):
    origin = project.clone(tmp_path / "origin.git", "--bare", "--no-local")
    project.git("remote", "add", "origin", str(origin.folder))
    check = f"touch {tmp_path}/checked-$FANBOARD_TASK_NAME; {until(tmp_path / 'checked-good')} test ! -e bad"

    ran = job(
        *("-j2", "--remote=origin", "--check", check),
        bad="echo unchecked > bad",
        good=f"{until(tmp_path / 'checked-bad')} touch good",
    )

    assert (ran.bad.status, [ran.good.commit]) == ("failed", origin.landed())
    (tmp_path / "bad").write_text("unchecked\n")
    blob = origin.git("hash-object", str(tmp_path / "bad"))
    assert blob not in origin.git("cat-file", "--batch-all-objects", "--batch-check")
