"""The test is the service: it sees each request, and answers when it likes."""

import asyncio
from types import SimpleNamespace
from uuid import uuid4

import pytest

from fanboard.runner.lease import Lease, Leases
from fanboard_domain.errors import Conflict, Invalid, Unavailable
from fanboard_domain.problems import Problem
from fanboard_domain.work.attempts import AppendLog


class Service(asyncio.Queue):
    def session(self, session_id):
        return SimpleNamespace(id=session_id)

    async def invoke(self, _operation, _session, body, key):
        self.put_nowait(request := SimpleNamespace(**body, key=key, answer=asyncio.Future()))
        return await request.answer


def test_one_request_renews_all_and_one_that_hangs_is_followed_by_another():
    async def story():
        leases = Leases(service := Service(), 1)
        cancelled, live = (asyncio.create_task(Lease(leases, uuid4()).keep()) for _ in range(2))

        hanging = await service.get()
        while not cancelled.done():
            refusal = Problem.of(Conflict("It was cancelled.")).model_dump()
            if not (following := await service.get()).answer.done():
                following.answer.set_result({"lost": {hanging.session_ids[0]: refusal}})

        assert len(hanging.session_ids) == 2
        assert following.key != hanging.key
        assert isinstance(cancelled.exception(), Conflict)
        assert not live.done()

    asyncio.run(story())


def test_logs_share_a_request_which_is_repeated_as_it_was_and_a_bad_piece_fails_alone():
    async def story():
        leases = Leases(service := Service(), 30)
        first, second, bad = (Lease(leases, uuid4()) for _ in range(3))
        unhurried = asyncio.create_task(first.send_log(AppendLog(text="a"), 600))
        with pytest.raises(Invalid):
            await bad.send_log(AppendLog.model_construct(text="\0"), 0)
        hurried = asyncio.create_task(second.send_log(AppendLog(text="b"), 0))

        (unheard := await service.get()).answer.set_exception(Unavailable("No worker answered."))
        (repeat := await service.get()).answer.set_result({})

        await asyncio.gather(unhurried, hurried)
        assert [piece["text"] for piece in unheard.logs] == ["a", "b"]
        assert (repeat.key, repeat.logs) == (unheard.key, unheard.logs)

    asyncio.run(story())
