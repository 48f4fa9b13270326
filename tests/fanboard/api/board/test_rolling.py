"""A rolling board: never jammed, chosen for its reader, searchable and correctable."""

import re

import pytest

from fanboard.client import Client, Invalid
from fanboard_domain import operations as ops
from tests.groups import admitted, at_once, codes, contents, form_group, result, sql
from tests.rolling import flood, grounded, rolling_group, shown

BILLING, LOGIN = "Fix the rounding of invoices in billing/tax.py", "Find out why signing in is slow"


def test_old_notes_leave_the_working_set_but_are_found_and_chosen_for_their_readers(stack, client):
    root, billing, login, writer = rolling_group(client, BILLING, LOGIN, "Write")
    tax = admitted(writer.share("FACT", "billing/tax.py:40 truncates each line, not the total"))
    twin = admitted(writer.share("FACT", "Each line is truncated in billing/tax.py:40, not the total"))
    slow = admitted(writer.share("FACT", "auth/hash.py makes signing in slow with its high bcrypt cost"))
    same_file = admitted(writer.share("FACT", "auth/hash.py is imported by the admin shell too"))
    dead_end = admitted(writer.share("FAIL", "Ran make docs: sphinx is not installed"))
    flood(writer, 320)
    flood(writer, 20, first=320, kind="FAIL")
    # An age that went from 9s to 10s between two windows could push a note out of the second.
    sql(
        stack, "UPDATE notes SET created_at = created_at - interval '1 hour' WHERE board_id = :id", id=root.id
    )

    assert writer.share("CLAIM", "Taking shop/", key="shop/").admitted
    assert len(contents(root)) == 301
    assert tax not in [note.id for note in root.board().notes]
    assert shown(root.read_board(query="sphinx docs").render) == [dead_end]
    for_billing, for_login = billing.update().content, login.update().content
    assert len({tax, twin} & set(shown(for_billing))) == 1
    assert {slow, same_file} <= set(shown(for_login))
    assert slow not in shown(for_billing)
    assert "/FAIL " in for_billing
    assert len(for_billing) <= 2400
    assert for_billing.endswith(
        f"+{346 - len(shown(for_billing))} more notes; search them with read_board(query=...)"
    )
    assert shown(login.worker_context().board) == shown(for_login)


def test_hard_limit_refuses_a_runaway_but_never_a_claim(stack, client):
    root, writer = rolling_group(client, "Write")
    sql(stack, "UPDATE boards SET active_notes = 100000 WHERE id = :id", id=root.id)

    assert (
        codes(writer.share("FACT", "a.py is slow"))
        == codes(writer.share("RESULT", result("ok")))
        == ["board_full"]
    )
    assert writer.share("CLAIM", "Taking a.py").admitted


@pytest.mark.parametrize("behind", [30, 420])
def test_reader_who_is_behind_gets_what_matters_first_and_is_then_up_to_date(client, behind):
    root, reader, writer = rolling_group(client, BILLING, "Write")
    wrong = admitted(writer.share("FACT", "db/pool.py sets the pool size to 10"))
    admitted(reader.share("CLAIM", "Taking the exporter", key="export/csv.py"))
    assert wrong in shown(reader.update().content)
    dead_end = admitted(writer.share("FAIL", "Ran export/csv.py on 1 GB: MemoryError"))
    urgent = admitted(root.share("FACT", "main is frozen for release 4.2"))
    bearing = admitted(writer.share("FACT", "Invoices are rounded twice on export"))
    right = grounded(writer, "db/pool.py sets the pool size to 50", corrects=wrong)
    flood(writer, behind)

    update = reader.update().content

    assert shown(update)[0] == urgent
    assert {dead_end, right} == set(shown(update)[1:3])
    assert shown(update)[3] == bearing
    assert f"n{wrong} corrected by n{right}" in update
    assert len(update) <= 1200
    assert len(shown(update)) + int(re.search(r"\+(\d+) more", update)[1]) == behind + 4
    assert reader.update() is None


def test_no_note_comes_twice_and_each_is_shown_or_counted_while_many_read_and_write(client):
    root, *members = rolling_group(client, *(f"Look at shop/part{n}.py" for n in range(12)))
    admitted(root.share("FACT", "main is frozen for release 4.2"))

    def take_turns(place):
        updates = [members[place].update()]
        for turn in range(3):
            flood(members[place], 4, first=place * 100 + turn * 4)
            updates.append(members[place].update())
        return updates

    histories = at_once(take_turns, range(12))

    for member, updates in zip(members, histories, strict=True):
        texts = [update.content for update in [*updates, member.update()] if update]
        notes = [note_id for text in texts for note_id in shown(text)]
        counted = sum(map(int, re.findall(r"^\+(\d+) more", "\n".join(texts), re.MULTILINE)))
        assert (len(set(notes)), len(notes) + counted) == (len(notes), 1 + 12 * 12)
        assert [event.data["content"] for event in member.events(type="board.update")] == texts


def test_note_that_came_and_went_unseen_is_no_news(client):
    _, reader, writer = rolling_group(client, BILLING, "Write")
    admitted(writer.share("FACT", "a.py is slow"))
    reader.update()

    writer.retract_note(admitted(writer.share("FACT", "billing/tax.py is fine")))

    assert reader.update() is None


@pytest.mark.parametrize("has_had_an_update", [False, True])
@pytest.mark.parametrize(
    "meet",
    [lambda reader: reader.worker_context().board, lambda reader: reader.read_board(query="pool").render],
    ids=["worker_context", "read_board"],
)
def test_reader_hears_of_a_correction_however_it_met_the_note(client, meet, has_had_an_update):
    _, reader, writer = rolling_group(client, "Look at the cache in shop/", "Write")
    if has_had_an_update:
        flood(writer, 1, first=100)
        reader.update()
    wrong = admitted(writer.share("FACT", "db/pool.py sets the pool size to 10"))
    assert wrong in shown(meet(reader))
    right = grounded(writer, "db/pool.py sets the pool size to 50", corrects=wrong)
    flood(writer, 40)

    update = reader.update().content

    assert f"n{wrong} corrected by n{right}" in update
    assert (right in shown(update), wrong in shown(update)) == (True, False)


def test_search_ranks_by_words_in_any_order_and_pages_without_repeats(client):
    root, writer = rolling_group(client, "Write")
    texts = [
        "Rounding is done per line in every invoice",
        "The invoice footer is in pdf/foot.py",
        "发票的舍入在 tax.py 中有误",
    ]
    both, one, chinese = (admitted(writer.share("FACT", text)) for text in texts)
    fail = admitted(writer.share("FAIL", "Ran svc2 on an invoice: KeyError"))
    admitted(writer.share("FAIL", "Ran svc20: KeyError"))
    flood(writer, 100)

    assert shown(root.read_board(query="invoice rounding").render)[0] == both
    assert set(shown(root.read_board(query="invoices").render)) == {both, one, fail}
    assert shown(root.read_board(query="invoice", types=["FAIL"]).render) == [fail]
    assert shown(root.read_board(query="svc2").render) == [fail]
    assert shown(root.read_board(query="舍入 发票").render) == [chinese]
    assert [note.id for note in root.search("svc2")] == [fail]
    first = root.read_board(query="cache")
    flood(writer, 1, first=100)
    second = root.read_board(query="cache", cursor=first.next)
    assert (len(set(shown(first.render) + shown(second.render))), second.next) == (100, None)


def test_any_member_corrects_a_note_with_evidence_and_the_old_one_leaves(client):
    root, first, second, third = rolling_group(client, "a", "b", "c")
    wrong = admitted(first.share("FACT", "db/pool.py sets the pool size to 10"))
    claim = admitted(first.share("CLAIM", "Taking db/pool.py"))
    note = {"type": "FACT", "content": "db/pool.py sets the pool size to 50"}
    cited = note | {"ref": second.record("POOL_SIZE = 50")}
    refused = [note | {"corrects": wrong}, cited | {"corrects": claim}, cited | {"corrects": "that one"}]
    assert codes(second.share_note(refused)) == ["bad_correction"] * 3

    rivals = [(second, cited), (third, cited | {"content": "db/pool.py sets the pool size to 60"})]
    shares = at_once(lambda rival: rival[0].share_note([rival[1] | {"corrects": f"n{wrong}"}]), rivals)

    assert sorted(map(codes, shares)) == [[], ["bad_correction"]]
    (right,) = [each for each in root.board().notes if each.type == "FACT"]
    assert right.corrects == wrong
    assert wrong not in shown(root.read_board(query="pool size").render)


def test_fixed_board_takes_no_correction_and_no_topic_and_is_the_default(client):
    root, first, second = form_group(client)
    wrong = admitted(first.share("FACT", "db/pool.py sets the pool size to 10"))
    note = {"type": "FACT", "content": "It is 50", "ref": second.record("POOL_SIZE = 50"), "corrects": wrong}

    assert root.board().mode == "fixed"
    assert codes(second.share_note([note])) == ["bad_correction"]
    with pytest.raises(Invalid, match="only a rolling board"):
        client.create_session(board={"mode": "fixed", "topic": "billing"})


def test_closing_punctuation_makes_no_new_note_and_a_number_does(client):
    _, writer = rolling_group(client, "Write")
    texts = [
        "The pool size is 10",
        "The pool size is 10.",
        "the pool size is 10 !!",
        "The pool size is 1.0",
        "The pool size is 100",
    ]

    shared = writer.share_note([{"type": "FACT", "content": text} for text in texts])

    assert ([each.index for each in shared.admitted], codes(shared)) == ([0, 3, 4], ["duplicate"] * 2)


def test_landed_change_marks_the_notes_about_its_paths_as_older(client):
    job = client.create_job([{"name": "tax", "goal": "Mend it"}], merge_into="agents")
    lander = client.session(client.take_work(runner={"merge_into": "agents"}).session_id)
    for writer, text in (
        (job, "billing/tax.py rounds each line"),
        (job, "shop/tax.py is empty"),
        (lander, "billing/tax.py now rounds once"),
    ):
        admitted(writer.share("FACT", text))
    commit = "abc1234" + "0" * 33

    client.invoke(ops.QUEUE_TO_LAND, lander.id, {"paths": ["billing/tax.py"]})
    client.invoke(ops.START_LANDING, lander.id, {"commit": commit, "summary": "Mended."})
    client.invoke(ops.FINISH_ATTEMPT, lander.id, {"ending": "done", "text": "Mended.", "commit": commit})

    assert [note.older_than for note in job.board().notes] == [commit, None, None]
    assert (
        ", older than commit abc1234] billing/tax.py rounds each line"
        in job.read_board(query="tax.py").render
    )


@pytest.mark.parametrize(
    "held", ["billing/**", "billing", "billing/../billing/tax.py", "billing/tax.py:40-80", "**/t*.py"]
)
def test_claim_as_an_agent_writes_it_keeps_a_peer_off_the_file_in_either_order(client, held):
    for keys in (held, "billing/tax.py"), ("billing/tax.py", held):
        _, first, second = form_group(client)
        admitted(first.share("CLAIM", "Mending the tax", key=keys[0]))

        assert codes(second.share("CLAIM", "Looking at rounding", key=keys[1])) == ["claim_held"]
        assert second.share("CLAIM", "Reading the old notes", key="billing_old/notes.md").admitted


def test_key_with_a_detour_clashes_and_is_renewed(client):
    _, first, second = form_group(client)
    typed = "shop/../billing/tax.py"
    claim = admitted(first.share("CLAIM", "Mending the tax", key=typed))

    assert codes(second.share("CLAIM", "Looking at rounding", key="billing/tax.py")) == ["claim_held"]
    assert first.share("CLAIM", "Mending the tax", key=typed).renewed_claims == [claim]


def test_token_cites_only_its_own_events_and_those_that_were_offered(stack, client):
    root, worker = form_group(client, 1)
    plan, cited = (root.append_event("message", {"content": text}) for text in ("The plan", "A log"))
    refs = [{"session_id": root.id, "event_id": event.id} for event in (plan, cited)]
    admitted(root.share("FACT", "a.py has a log", ref=refs[1]))
    refs += [root.record("Offered"), {"session_id": worker.id, "event_id": worker.append_event("log", {}).id}]

    with Client(stack.url, worker.create_token()) as own:
        notes = [
            {"type": "FACT", "content": f"a.py has {n} faults", "ref": ref} for n, ref in enumerate(refs)
        ]
        shared = own.own_session().share_note(notes)

    assert ([each.index for each in shared.admitted], codes(shared)) == ([1, 2, 3], ["bad_ref"])
