from uuid import uuid4

import pytest

from fanboard_domain.board.notes import NoteType
from fanboard_domain.board.verdicts import Candidate, Usage
from tasks.runtime.model_line.tickets import Ticket, WaitingNote, shares_of
from tasks.runtime.model_line.waiting import SMALL_CALLS_AT_ONCE, Waiting
from verifier.hosted.sharing import MAX_NOTES


def join(waiting, tenant, *contents, kind=NoteType.FACT, source=None):
    ticket = Ticket(tenant, 10, 20, len(contents))
    for content in contents:
        waiting.add(WaitingNote(ticket, uuid4(), Candidate(kind, content, source)))


def call(waiting, now=0, is_paced=False):
    return "".join(each.note.content for each in waiting.next_call(now, is_paced=is_paced))


def test_with_calls_to_spare_batches_and_notes_with_a_ref_go_apart():
    waiting = Waiting(slots=64)
    join(waiting, "one", *"ab")
    join(waiting, "one", "c")
    join(waiting, "one", *"de", source="a log")

    assert [call(waiting) for _ in range(5)] == ["ab", "c", "d", "e", ""]


@pytest.mark.parametrize(("slots", "is_paced"), [(1, False), (64, True)])
def test_notes_that_would_wait_share_a_call_but_never_with_another_tenant(slots, is_paced):
    waiting = Waiting(slots)
    for tenant, content in ["1a", "2x", "1b", "2y"]:
        join(waiting, tenant, content, source="a log")

    assert [call(waiting, is_paced=is_paced) for _ in range(2)] == ["ab", "xy"]


def test_tenant_has_only_its_slots():
    waiting = Waiting(slots=1)
    join(waiting, "one", *"a" * (MAX_NOTES + 1))

    assert [len(call(waiting)), call(waiting)] == [MAX_NOTES, ""]
    waiting.call_ended("one")
    assert call(waiting) == "a"


def test_past_a_burst_a_small_call_waits_a_moment_but_a_full_one_and_a_claim_do_not():
    waiting = Waiting(slots=64)
    for _ in range(SMALL_CALLS_AT_ONCE):
        join(waiting, "one", "a")
        assert call(waiting) == "a"
    join(waiting, "one", "b")
    join(waiting, "one", "c")

    assert [call(waiting, now=0.2), call(waiting, now=0.25)] == ["", "bc"]
    join(waiting, "one", *"d" * MAX_NOTES)
    join(waiting, "one", "K", kind=NoteType.CLAIM)
    assert [call(waiting, now=0.25) for _ in range(2)] == ["K", "d" * MAX_NOTES]


def test_lone_writer_never_waits():
    waiting = Waiting(slots=64)
    for _ in range(100):
        join(waiting, "one", "a")
        assert call(waiting) == "a"
        waiting.call_ended("one")


def test_tenants_take_turns_and_claims_jump_the_line_without_starving_it():
    waiting = Waiting(slots=64)
    for tenant in "ab":
        join(waiting, tenant, *tenant * 200)
    join(waiting, "claimant", *"K" * 200, kind=NoteType.CLAIM)

    assert "".join(call(waiting, now, is_paced=True)[0] for now in range(8)) == "KaKbKaKb"


def test_claim_goes_before_its_own_tenants_flood():
    waiting = Waiting(slots=64)
    join(waiting, "one", *"a" * 200)
    join(waiting, "one", "K", kind=NoteType.CLAIM)

    assert call(waiting, is_paced=True) == "K" + "a" * (MAX_NOTES - 1)


def test_a_shared_calls_bill_is_split_by_size_and_adds_up():
    bills = shares_of(Usage(1, 1000, 10, 0.5), [100, 100, 400])

    assert [bill.prompt_tokens for bill in bills] == [167, 166, 667]
    assert sum(bills, Usage()) == Usage(1, 1000, 10, pytest.approx(0.5))
