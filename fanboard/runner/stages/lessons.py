"""Bringing the board's lessons to an attempt, and telling the board what the attempt has shown."""

import asyncio
from contextlib import suppress

from fanboard.runner.stages.stage import Attempt, Outcome
from fanboard_domain import operations
from fanboard_domain.errors import FanboardError
from fanboard_domain.work.attempts import CheckRun, Ending
from fanboard_domain.work.causes import troubles_in, troubles_of_command
from fanboard_domain.work.lessons import AskLessons, DrawLessons, Lessons

# The next task that meets the cause tries again, so a verifier that is away is waited for only this long.
_SHARING_SECONDS = 30


async def lessons_for(attempt: Attempt, baseline: CheckRun | None) -> Lessons:
    failing = (
        troubles_in(baseline.output, attempt.assignment.name) if baseline and not baseline.passed else []
    )
    asked = AskLessons(causes=",".join(trouble.id for trouble in failing))
    return await attempt.lease.perform(operations.GET_LESSONS, asked)


async def share_lessons(attempt: Attempt, outcome: Outcome) -> dict[str, int]:
    """Gives the notes that the gate admitted, by their causes."""
    if outcome.ending is Ending.FAILED and troubles_of_command(outcome.text, None):
        drawing = DrawLessons(failure=await attempt.text_to_send(outcome))
    elif outcome.commit and attempt.assignment.has_met_causes:
        drawing = DrawLessons()
    else:
        return {}
    admitted: dict[str, int] = {}
    with suppress(FanboardError, TimeoutError):
        async with asyncio.timeout(_SHARING_SECONDS):
            for note in (await attempt.lease.perform(operations.DRAW_LESSONS, drawing)).notes:
                shared = await attempt.lease.session.share(note.type, note.content, ref=note.ref)
                if shared.admitted:
                    admitted[note.cause] = shared.admitted[0].id
    return admitted
