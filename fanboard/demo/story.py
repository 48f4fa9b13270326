"""The demo's fan-out."""

import secrets
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from fanboard.client import Client, Session
from fanboard.demo.cast import NoVerdict, Worker, heading, report, tell

_GOALS = ("Fix to_cents in prices.py", "Fix any bug in prices.py", "Fix any bug in prices.py")
_CLAIM = "Fixing parse_price in prices.py so that it accepts thousands separators"
_BUG, _DEAD_END = "int(amount * 100)", "round(amount * 100)"
# Enough to get past a hiccup at the provider. A wrong key never mends itself.
_RETRY_SECONDS = 5


def play(client: Client) -> Session:
    """Returns the coordinator, or cancels the fan-out and raises `NoVerdict`."""
    with ExitStack() as cleanup:
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="fanboard-demo-")))
        heading("1. A coordinator spawns three workers on prices.py, which has two bugs. They share a board.")
        coordinator, workers = client.create_session("Demo: mend prices.py", board={"mode": "rolling"}), []
        for goal in _GOALS:
            token = client.session(coordinator.spawn_worker(goal)).create_token()
            own = cleanup.enter_context(Client(client.url, token, retry_seconds=_RETRY_SECONDS))
            workers.append(Worker(own.own_session(), folder))
            tell("coord", f"spawned {workers[-1].label}: {goal}")

        scout, *rivals = workers
        try:
            winner, loser = _race(rivals)
            _hit_a_dead_end(scout)
            _get_round_it(loser)
            _be_turned_away(scout, winner)
            _finish(winner)
        except NoVerdict as trouble:
            coordinator.end("cancelled", trouble.detail)
            raise
        for worker in workers:
            worker.session.worker_complete("See my notes on the board.")
    heading("The board, as every member reads it:")
    tell("", coordinator.read_board().render)
    return coordinator


def _race(rivals: list[Worker]) -> list[Worker]:
    heading("2. Two workers claim the same bug at the same moment. Exactly one can win.")
    for worker in rivals:
        worker.says(f"CLAIM: {_CLAIM}")
    with ThreadPoolExecutor() as pool:
        shares = dict(zip(rivals, pool.map(lambda w: w.session.share("CLAIM", _CLAIM), rivals), strict=True))
    ranked = sorted(rivals, key=lambda worker: not shares[worker].admitted)
    for worker in ranked:
        report(shares[worker], worker.label)
    return ranked


def _hit_a_dead_end(scout: Worker) -> None:
    heading("3. One worker tries the obvious fix. It fails, and the worker says so.")
    scout.says(f"changes {_BUG} to {_DEAD_END}")
    scout.project.edit(_BUG, _DEAD_END)
    check = scout.runs("to_cents")
    scout.posts(
        "FAIL", f"Tried {_DEAD_END} in prices.py, and the check failed: {check.first_failure}", citing=check
    )


def _get_round_it(worker: Worker) -> None:
    heading("4. The worker that lost the race turns to that bug, and is shown the board first.")
    update = worker.session.update()
    worker.says(update.content if update else "finds the board empty")
    if update and _DEAD_END in update.content:
        worker.says("skips round(), which is a known dead end, and uses Decimal")
    else:
        worker.says("was not warned, so it tries round() too before it uses Decimal")
        worker.project.edit(_BUG, _DEAD_END)
        worker.runs("to_cents")
        worker.project.edit(_DEAD_END, _BUG)
    worker.project.edit("def parse_price", "from decimal import Decimal\n\n\ndef parse_price")
    worker.project.edit(_BUG, 'int((Decimal(str(amount)) * 100).quantize(1, "ROUND_HALF_UP"))')
    check = worker.runs("to_cents")
    evidence = f"ran {check.command}: {check.tally}"
    worker.posts(
        "RESULT", f"outcome=to_cents passes its checks | evidence={evidence} | risk=none seen", citing=check
    )


def _be_turned_away(scout: Worker, winner: Worker) -> None:
    heading("5. The verifier turns away a vague note, a secret, and a result that its log contradicts.")
    scout.posts("FACT", "Something seems a bit off with the numbers somewhere", deserved=False)
    address = f"postgresql://shop:{secrets.token_urlsafe(12)}@db.example/shop"
    scout.posts("FACT", f"The price list is loaded from {address}", deserved=False)
    winner.says("strips spaces in parse_price, which is not the bug")
    winner.project.edit('text.removeprefix("$")', 'text.strip().removeprefix("$")')
    winner.posts("RESULT", _success("2 passed, 0 failed"), citing=winner.runs("parse_price"), deserved=False)


def _finish(winner: Worker) -> None:
    heading("6. That worker mends the bug properly. Now its log bears the result out.")
    winner.says("removes the commas in parse_price")
    winner.project.edit("text.strip()", 'text.replace(",", "")')
    check = winner.runs("parse_price")
    winner.posts("RESULT", _success(check.tally), citing=check)


def _success(tally: str) -> str:
    evidence = f"ran python check_prices.py parse_price: {tally}"
    return f"outcome=parse_price passes its checks | evidence={evidence} | risk=none seen"
