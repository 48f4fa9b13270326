import re

import pytest

from fanboard.client import Client
from tests.groups import SMALL_BOARD, admitted, at_once, await_sweep, codes, contents, form_group, lapse, sql


def test_of_racing_claims_one_wins_and_the_rest_are_told_who_and_for_how_long(stack, tenant, client):
    _, *workers = form_group(client, 32)
    stack.model.control(latency=0.5)

    with Client(stack.urls[1], tenant.api_key) as other_api:
        racers = [worker if n % 2 else other_api.session(worker.id) for n, worker in enumerate(workers)]
        shares = at_once(lambda worker: worker.share("CLAIM", "Porting the parser"), racers)

    (winner,) = [note for shared in shares for note in shared.admitted]
    losses = [note for shared in shares for note in shared.rejected]
    assert [note.code for note in losses] == ["claim_held"] * 31
    assert all(re.match(rf"{winner.writer_label} holds .* another \d+s", note.reason) for note in losses)


def test_a_writer_who_posts_many_claims_at_once_holds_two(client):
    _, worker = form_group(client, 1)

    shares = at_once(lambda n: worker.share("CLAIM", f"taking part_{n}.py"), range(10))

    assert len(contents(worker)) == 2
    assert [code for shared in shares for code in codes(shared)] == ["claim_cap"] * 8


@pytest.mark.parametrize(
    ("held", "wanted", "clashes"),
    [
        ("src/a.py", "./SRC//a.py", True),
        ("src/", "src/deep/a.py", True),
        ("src/deep/a.py", "src/", True),
        ("src/", "src", True),
        ("/", "TICKET-1", True),
        ("TICKET-1", "/", True),
        ("src/", "src2/a.py", False),
        ("src", "src/a.py", True),
        ("TICKET-1", "TICKET-12", False),
        ("a_%/", "ab%/c", False),
    ],
)
def test_keys_clash_when_one_covers_the_other(client, held, wanted, clashes):
    _, holder, peer = form_group(client)
    admitted(holder.share("CLAIM", "first piece of work", key=held))

    assert codes(peer.share("CLAIM", "second piece of work", key=wanted)) == ["claim_held"] * clashes


def test_lapsed_claim_is_free_before_the_sweep(stack, client):
    root, worker, peer = form_group(client)
    lapsed = [admitted(worker.share("CLAIM", f"taking {name}.py", key=name)) for name in "ab"]
    for note_id in lapsed:
        lapse(stack, note_id)

    assert contents(root) == []
    assert "taking" not in root.read_board().render
    assert sql(stack, "SELECT DISTINCT status FROM notes WHERE id = ANY(:ids)", ids=lapsed) == [("active",)]
    admitted(peer.share("CLAIM", "taking a.py", key="a"))
    admitted(worker.share("CLAIM", "taking c.py"))
    assert admitted(worker.share("CLAIM", "taking b.py", key="b")) not in lapsed


def test_claim_is_renewed_with_the_model_down_the_board_full_and_the_writer_at_its_cap(small_stack, small):
    root, worker = form_group(small, 1)
    claim, _ = (admitted(worker.share("CLAIM", f"taking {name}.py", ttl_seconds=60)) for name in "ab")
    root.share_note([{"type": "FACT", "content": f"filler {n}"} for n in range(SMALL_BOARD)])
    small_stack.model.control(mode="hang")

    assert worker.share("claim", "Taking  A.py", ttl_seconds=3600).renewed_claims == [claim]

    notes = root.board().notes
    assert len(notes) == SMALL_BOARD
    assert (notes[0].expires_at - notes[0].created_at).total_seconds() >= 3600


def test_peer_keeps_a_lapsed_claim_that_it_took_while_the_sweeper_ran(small_stack, small):
    def take_over(_):
        root, first, second = form_group(small)
        for holder, taker in [(first, second), (second, first)] * 3:
            shared = holder.share("CLAIM", "taking a.py")
            lapse(small_stack, (shared.renewed_claims or [admitted(shared)])[0])
            taken = admitted(taker.share("CLAIM", "taking a.py"))
        return root, taken

    outcomes = at_once(take_over, range(4))
    await_sweep(small_stack)

    assert all([note.id for note in root.board().notes] == [taken] for root, taken in outcomes)
