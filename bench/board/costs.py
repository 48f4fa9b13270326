"""The CPU of lone requests, which share no batch. docs/operating/sizing.md rests on it."""

from collections.abc import Awaitable, Callable

from bench.board.load import Figures, Member, post_all, web
from bench.board.rig import Rig

NOTES, READERS = 250, 16


async def costs(rig: Rig) -> Figures:
    rig.model.control(latency=0)
    async with web(rig.connection) as client:
        root, readers = await client.group(READERS)

        async def drain(reader: Member) -> int:
            """Takes updates until there is none, and counts those that held something."""
            updates = 0
            while await client.post(reader, "/board/updates"):
                updates += 1
            return updates

        async def lone_notes() -> int:
            return (await post_all(client.share, [root], NOTES)).admitted

        async def full_updates() -> int:
            return sum([await drain(reader) for reader in readers])

        async def empty_updates() -> int:
            return len([await drain(reader) for reader in readers * 100])

        # A reader's first update is a snapshot, which would skip what the deltas are to carry.
        await client.share(root)
        await full_updates()
        return {
            "cpu_ms_a_lone_note": await _cpu_each(rig, lone_notes),
            "cpu_ms_a_full_update": await _cpu_each(rig, full_updates),
            "cpu_ms_an_empty_update": await _cpu_each(rig, empty_updates),
        }


async def _cpu_each(rig: Rig, work: Callable[[], Awaitable[int]]) -> Figures:
    before = rig.cpu_ms()
    count = await work()
    return rig.cpu_ms_each(before, count)
