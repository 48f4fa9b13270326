"""One fan-out of the load: writers, readers, runners, a live worker, and two rivals for a unit."""

import asyncio
import itertools
import random
import time
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import suppress
from functools import partial
from typing import Any

from bench.chaos.caller import RecordingClient
from bench.chaos.record import LIVE_LEASE_SECONDS
from fanboard_domain import operations as op

REFUSED_MARK = "REJECTME"

# Fan-outs differ in length, so that one is usually under way while the next is being set up.
_SECONDS = (12, 28)
_WRITERS, _READERS, _RUNNERS = 4, 2, 3
_CLAIM_KEYS = ("a.py", "b.py", "c.py", "d.py")
_CLAIM_SECONDS, _LEASE_SECONDS, _RENEWAL_SECONDS = 3, 2, 2
_serials = itertools.count()


async def _keep(
    renew: Callable[[], Coroutine[Any, Any, object]], seconds: float, *, until: asyncio.Task[Any]
) -> None:
    """As a runner and the client do it: every few `seconds`, though the renewal before may still hang."""
    async with asyncio.TaskGroup() as group:
        awaited: list[asyncio.Task[object]] = [until]
        while not all(task.done() for task in awaited):
            awaited.append(group.create_task(renew()))
            await asyncio.wait(awaited, timeout=seconds)


class FanOut:
    def __init__(self, caller: RecordingClient, name: str, seed: int, stop: asyncio.Event) -> None:
        self._caller, self._name, self._stop = caller, name, stop
        self._chance = random.Random(f"{seed} {name}")
        self._root = ""
        self._writers: list[str] = []
        self._until = 0.0
        self._written = False

    async def play(self) -> None:
        self._root = (await self._caller.require(op.CREATE_SESSION, title=self._name))["id"]
        members = await asyncio.gather(*(self._spawn() for _ in range(_WRITERS + _READERS)))
        self._writers, self._until = members[:_WRITERS], time.time() + self._chance.uniform(*_SECONDS)
        async with asyncio.TaskGroup() as group:
            others = [self._coordinate(), self._own_a_unit(), *(self._run() for _ in range(_RUNNERS))]
            for part in (*others, *map(self._read, members[_WRITERS:])):
                group.create_task(part)
            await asyncio.gather(*map(self._write, members[:_WRITERS]), self._stay_alive())
            self._written = True

    async def read_back(self) -> None:
        """The caller records the answers, which is all that this is for."""
        read, root = self._caller.require, self._root
        page = {"last": 0, "changes": True}
        while page["changes"]:
            page = await read(op.LIST_CHANGES, root, after=page["last"])
        await read(op.GET_BOARD, root)
        await read(op.LIST_TASKS, root)
        for writer in self._writers:
            after = 0
            while after is not None:
                after = (await read(op.LIST_EVENTS, writer, after=after))["next"]
        await self._ledger("getUnit", id=self._name)
        await self._ledger("listSessions", unitId=self._name)
        offset = 0
        while offset is not None:
            offset = (await self._ledger("getUnitHistory", id=self._name, offset=offset))["nextOffset"]

    async def _spawn(self) -> str:
        worker: str = (await self._caller.require(op.SPAWN_WORKER, self._root, goal="Take part"))["worker_id"]
        await self._caller.require(op.CREATE_TOKEN, worker)
        return worker

    async def _turns(self, mean_seconds: float) -> AsyncIterator[None]:
        while time.time() < self._until and not self._stop.is_set():
            yield
            await asyncio.sleep(self._chance.uniform(0, 2 * mean_seconds))

    async def _write(self, writer: str) -> None:
        call, chance = self._caller.call, self._chance
        own: list[int] = []
        claim: dict[str, str] = {}
        async for _ in self._turns(0.6):
            act = chance.choices(("share", "claim", "retract", "event"), (4, 4, 2, 1))[0]
            if act == "retract" and own:
                await call(op.RETRACT_NOTE, writer, note_id=own.pop(chance.randrange(len(own))))
            elif act == "event":
                await call(op.APPEND_EVENT, writer, type="log", data={"line": next(_serials)})
            else:
                if act == "claim" and (not claim or chance.random() < 0.7):  # Otherwise it is a renewal.
                    key = chance.choice(_CLAIM_KEYS)
                    claim = {"type": "CLAIM", "content": f"taking {key}, job {next(_serials)}", "key": key}
                notes = [claim] if act == "claim" else [self._note() for _ in range(chance.randint(1, 2))]
                shared = await self._caller.require(
                    op.SHARE_NOTE, writer, notes=notes, ttl_seconds=_CLAIM_SECONDS
                )
                own += [note["id"] for note in shared["admitted"]]

    def _note(self) -> dict[str, str]:
        subject = f"m{next(_serials)}.py" + (f" {REFUSED_MARK}" if self._chance.random() < 0.15 else "")
        if self._chance.random() < 0.25:
            return {"type": "RESULT", "content": f"outcome=fixed {subject} | evidence=3 passed | risk=none"}
        return {"type": self._chance.choice(("FACT", "FAIL")), "content": f"{subject} raises KeyError"}

    async def _read(self, reader: str) -> None:
        """It joins late, and stops at the first empty answer after the writers have finished."""
        await asyncio.sleep(self._chance.uniform(0, 2))
        after = 0
        while True:
            last = self._written
            update = await self._caller.call(
                op.TAKE_UPDATE, reader, after=after, wait_seconds=0 if last else 1
            )
            if update:
                after = update["event_id"]
            elif last:
                return

    async def _coordinate(self) -> None:
        async for _ in self._turns(1):
            await self._caller.require(
                op.SPAWN_TASK, self._root, goal=f"job {next(_serials)}", max_attempts=3
            )

    async def _run(self) -> None:
        """A runner that stalls comes back after its lease, and tries to complete all the same."""
        call = self._caller.call
        async for _ in self._turns(0.5):
            work = await call(op.TAKE_WORK, group_id=self._root, lease_seconds=_LEASE_SECONDS, wait_seconds=1)
            if work is None:
                continue
            session = work["session_id"]
            act = self._chance.choices(("complete", "renew", "fail", "stall"), (3, 2, 1, 1))[0]
            await self._wait(_LEASE_SECONDS + self._chance.choice((1, 10)) if act == "stall" else 0.3)
            if act == "renew":
                await call(op.RENEW_LEASE, session, lease_seconds=_LEASE_SECONDS)
            if act == "fail":
                await call(op.END_SESSION, session, status="failed")
            else:
                await call(op.WORKER_COMPLETE, session, summary=f"done by {session}")

    async def _stay_alive(self) -> None:
        """A worker that renews its lease and its claim until it is done, and so must lose neither."""
        call = partial(self._caller.call, may_repeat=False)  # Waiting for a repeat would use up its lease.
        lease: dict[str, Any] = {"lease_seconds": LIVE_LEASE_SECONDS}
        async for _ in self._turns(0.1):
            if (work := await call(op.TAKE_WORK, group_id=self._root, wait_seconds=1, **lease)) is None:
                continue
            session = work["session_id"]
            self._writers.append(session)
            claim = {"type": "CLAIM", "content": f"taking live.py, job {next(_serials)}"}
            renew_claim = partial(call, op.SHARE_NOTE, session, notes=[claim], ttl_seconds=LIVE_LEASE_SECONDS)
            async with asyncio.TaskGroup() as group:
                working = group.create_task(self._work(session, renew_claim))
                await _keep(
                    partial(call, op.RENEW_LEASE, session, **lease), LIVE_LEASE_SECONDS / 3, until=working
                )

    async def _work(self, session: str, post_claim: Callable[[], Coroutine[Any, Any, object]]) -> None:
        await post_claim()
        async with asyncio.TaskGroup() as group:
            working = group.create_task(self._wait(self._chance.uniform(2, 12)))
            await _keep(post_claim, _RENEWAL_SECONDS, until=working)
        await self._caller.call(op.WORKER_COMPLETE, session, may_repeat=False, summary=f"done by {session}")

    async def _wait(self, seconds: float) -> None:
        """Or less, once the run is ending."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._stop.wait()

    async def _own_a_unit(self) -> None:
        unit = self._name
        leads = [{"provider": "chaos", "sessionId": f"{unit}-{n}"} for n in range(3)]
        for ref in leads:
            await self._ledger("registerSession", ref=ref)
        scope = {"graphRevision": 1, "entityIds": [], "sourceRevision": "main"}
        await self._ledger(
            "createUnit",
            id=unit,
            title=unit,
            objective="Last",
            acceptance="Whole",
            scope=scope,
            lead=leads[0],
        )
        artifact = {"session": leads[0], "nativeId": "1", "kind": "message", "locator": {}}
        (pinned,) = await self._ledger("indexArtifacts", artifacts=[artifact])
        bookmark = await self._ledger(
            "createBookmark", unitId=unit, artifactId=pinned["id"], kind="handoff", description="Over to you"
        )
        await asyncio.gather(*(self._revise(leads, bookmark["id"]) for _ in range(2)))

    async def _revise(self, leads: list[dict[str, str]], bookmark_id: str) -> None:
        async for _ in self._turns(0.7):
            unit = await self._ledger("getUnit", id=self._name)
            await asyncio.sleep(0.1)  # So that the rival sometimes gets in between.
            successor = self._chance.choice([ref for ref in leads if ref != unit["lead"]])
            changes: dict[str, dict[str, Any]] = {
                "handoffLead": {"newLead": successor, "bookmarkId": bookmark_id},
                "setUnitStatus": {"status": "active", "reason": f"step {next(_serials)}"},
            }
            name = self._chance.choice(list(changes))
            arguments = {"id": self._name, "expectedRevision": unit["revision"], **changes[name]}
            await self._caller.call(op.COORDINATION, operation=name, arguments=arguments)

    async def _ledger(self, operation: str, **arguments: object) -> Any:
        return await self._caller.require(op.COORDINATION, operation=operation, arguments=arguments)
