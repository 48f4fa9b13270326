"""The stand-in admits whatever the pre-checks let by, so this covers the script and not the verdicts."""

from fanboard.demo.story import play


def test_demo_runs_real_checks_and_reports_the_verdicts_that_it_gets(client, capsys):
    coordinator = play(client)

    told = " ".join(capsys.readouterr().out.split())
    assert told.count("rejected (claim_held)") == told.count("rejected (secret)") == 1
    assert "skips round(), which is a known dead end" in told
    assert told.count("The model got that one wrong") == 2
    board = coordinator.board().notes
    logs = {note.type: coordinator.expand_note(note.id).detail for note in board if note.grounded}
    assert logs["FAIL"].endswith("FAILED to_cents(1.005) gave 100, expected 101\n1 passed, 1 failed")
    assert [note.content.count("2 passed, 0 failed") for note in board if note.type == "RESULT"] == [1, 1]
    assert logs["RESULT"].endswith("2 passed, 0 failed")
