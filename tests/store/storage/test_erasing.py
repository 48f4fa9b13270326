import json
import random
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sqlalchemy.exc import IntegrityError

from fanboard.client import Client
from fanboard_domain import operations as ops
from fanboard_domain.erasing import Secrets
from fanboard_domain.errors import Invalid
from fanboard_domain.work.agents import Agent
from tests.groups import sql
from tests.storage import fill, hold_webhook_messages, index, ledger, operator, places_of
from tests.work import Leased, told


def test_erased_secret_is_in_no_table_and_all_around_it_still_reads(stack, tenant, client, judge, text):
    hold_webhook_messages(stack, tenant)
    writer, artifact_id = fill(client, text)
    erase, mask = ["erase", "-", "--tenant", tenant.name], "[erased]".ljust(len(text), "*")
    assert "ledger_artifacts.text (1)" in operator(stack, *erase, "--dry-run", input=text)
    assert places_of(stack, text) >= {
        "ledger_search.folded",
        "note_terms.term",
        "schedules.job",
        "events.data",
    }

    operator(stack, *erase, "--reason", "Ticket 7", input=f"\ufeff{text} \r\n\r\n")

    assert places_of(stack, text) == set()
    assert ledger(client, "getArtifact", id=artifact_id)["text"] == f"$ env\nKEY={mask}\n"
    assert [len(ledger(client, "searchArtifacts", query=q)["items"]) for q in (text, "key=[erased]")] == [
        0,
        1,
    ]
    (note,) = writer.search("tax.py prints")[:1]
    assert note.content == writer.expand_note(note.id).detail == f"tax.py prints {mask} twice"
    (record,) = json.loads(operator(stack, "erasures", "--tenant", tenant.name, "--json"))
    assert (record["reason"], record["rows"]["ledger_artifacts.text"]) == ("Ticket 7", 1)

    assert index(client, writer, f"$ env\nKEY={text}\n", "artifact") == artifact_id
    assert places_of(stack, text) == set()
    with pytest.raises(IntegrityError):
        sql(stack, "UPDATE ledger_artifacts SET text = NULL")


def test_awkward_secret_goes_from_its_own_tenant_alone_and_a_name_is_reported(stack, tenant, client, text):
    secret = f'{text}"\\é%'
    with Client(stack.url, stack.new_tenant().api_key) as stranger:
        own, others = client.create_session(), stranger.create_session()
        for session in (own, others):
            session.record(json.dumps({"password": secret}))
        client.define_agent(Agent(name="scout", prompt=secret))
        client.create_session(board={"topic": f"{text}-topic"})

        erase = ["erase", "-", "--tenant", tenant.name, "--reason", "Leak"]
        said = operator(stack, *erase, input=f"{secret}\n{text}-topic", status=1)

        assert "Still in boards.topic (1)." in said
        kept = [json.loads(session.events()[0].data["content"])["password"] for session in (own, others)]
        assert kept == [client.agents()[0].prompt, secret] == ["[erased]".ljust(len(secret), "*"), secret]
    assert "must not quote" in operator(stack, *erase[:-1], secret, input=secret, status=1)


@pytest.fixture
def attempt(client):
    client.create_session().spawn_task("Go")
    return Leased(client, {"has_check": False})


def erased_and_left(stack, tenant, secret, *flags):
    said = operator(
        stack, "erase", "-", "--tenant", tenant.name, "--json", "--reason=Leak", *flags, input=secret
    )
    return tuple(json.loads(said).values())


def test_secret_that_runs_over_pieces_of_a_log_is_found_and_erased(stack, tenant, attempt, text):
    for piece in ("Start\n", f"KEY={text[:5]}", text[5:9], "", f"{text[9:]}\n"):
        attempt.say(ops.APPEND_LOG, text=piece)

    assert erased_and_left(stack, tenant, text, "--dry-run") == ({}, {"events.data": 3})
    assert erased_and_left(stack, tenant, text) == ({"events.data": 3}, {})

    log = "".join(piece["content"] for piece in told(attempt.session, "task.log"))
    assert log == "Start\nKEY=[erased]********\n"


@pytest.mark.parametrize("hunk", ["literal", "delta"])
def test_secret_in_a_binary_diff_is_erased_with_its_files_data(stack, tenant, attempt, text, tmp_path, hunk):
    def git(*arguments, **options):
        return subprocess.run(["git", *arguments], cwd=tmp_path, capture_output=True, text=True, **options)

    old = random.Random(1).randbytes(3000) if hunk == "delta" else b""
    git("init")
    for name in ("clean", "leaky"):
        (tmp_path / name).write_bytes(old)
    git("add", ".")
    (tmp_path / "clean").write_bytes(b"\0 harmless")
    # In a delta, the secret lies across two insertions.
    (tmp_path / "leaky").write_bytes(old + b"\0" * 120 + text.encode() + b"\0" * 50)
    diff = git("diff", "--binary").stdout
    clean, leaky = diff.split("diff --git a/leaky")
    assert (f"\n{hunk} " in leaky, text in diff) == (True, False)
    attempt.say(ops.APPEND_LOG, text=diff[:-40], diff=diff)
    attempt.say(ops.APPEND_LOG, text=diff[-40:])

    places = {"events.data": 2, "runner_attempts.diff": 1}
    assert erased_and_left(stack, tenant, text, "--dry-run") == ({}, places)
    assert erased_and_left(stack, tenant, text) == (places, {})

    kept = attempt.session.attempt().diff
    assert kept == "".join(piece["content"] for piece in told(attempt.session, "task.log"))
    assert kept.startswith(clean)
    assert set(kept.partition("[erased]")[2]) == {"*", "\n"}
    assert [git("apply", "--cached", "--check", input=each).returncode == 0 for each in (diff, kept)] == [
        True,
        False,
    ]


@pytest.mark.parametrize("lines", ["", "short", "session_id", "completed", "[erased]**", "a\0b\0c\0d\0e"])
def test_what_would_damage_other_text_is_refused(lines):
    with pytest.raises(Invalid):
        Secrets(lines)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.text('n"\\/é😀u0', min_size=1), st.text('n"\\\n\0'), st.booleans())
def test_json_stays_json_and_loses_the_secret(end, around, as_ascii):
    secret = f"nzq-7f3k{end}"
    document = json.dumps({"text": f"{around}{secret} {around}", "number": 1.0}, ensure_ascii=as_ascii)

    erased = json.loads(Secrets(secret).erased_from_json(document))

    assert (erased["text"].startswith(f"{around}[erased]"), "zq" in erased["text"], erased["number"]) == (
        True,
        False,
        1,
    )
