"""What an agent program's output says of its run: while it runs, and once it has ended."""

import asyncio
import re
import time
from collections.abc import Sequence
from contextlib import suppress

from fanboard.runner.agents.agent import Report
from fanboard.runner.agents.events import Answer, Reader, events_in
from fanboard.runner.agents.note_text import without_note_text
from fanboard.runner.agents.wordings import says_bad_login, says_try_later
from fanboard.runner.halt import Halt
from fanboard.runner.log import Log
from fanboard.runner.process.program import Listener, ProgramRun, tail
from fanboard_domain.work.attempts import Ending
from fanboard_domain.work.usage import Usage, plausible
from fanboard_secrets.disguises import without_colours
from fanboard_secrets.tokens import Secrets

# EX_TEMPFAIL, in sysexits.h.
TRY_LATER_STATUS = 75
# How long an agent may be silent after its answer before it is taken to hang.
LINGER_SECONDS = 10
_LOOK_SECONDS = 0.5
_CLOSING_ERRORS = 3
# What Codex prints last, when it is not asked for JSON.
_CODEX_TOKENS = re.compile(r"^tokens used\n(\d[\d,. \u00a0\u202f]{0,20})\s*\Z", re.MULTILINE)
# A stack trace, or a last word that says nothing of the cause.
_SAYS_NOTHING = re.compile(r"\s*($|at .*[:)]|[\]})]+,?$|Node\.js v\d|An unexpected critical error occurred)")


class Output(Listener):
    """`is_wrapped` if the program may be a script that goes on after the agent in it has answered."""

    def __init__(self, readers: Sequence[Reader], log: Log | None, *, is_wrapped: bool) -> None:
        self._readers, self._log, self._is_wrapped = readers, log, is_wrapped
        self._heard_at = time.monotonic()
        self._printed_usage: Usage | None = None

    @property
    def conversation(self) -> str | None:
        """The id by which the agent resumes this run."""
        named = next((reader.conversation for reader in self._readers if reader.conversation), "")
        return named if re.fullmatch(r"\w[\w-]*", named) else None

    def kept(self, lines: str) -> str:
        return without_note_text(lines)

    def hear(self, lines: str, *, is_error: bool) -> None:
        if self._log:
            self._log.write(lines)
        if is_error or "{" not in lines:
            return
        # JSON may hold U+2028 unescaped, at which `splitlines` would cut it.
        for event in (event for line in lines.split("\n") for event in events_in(line)):
            self._heard_at = time.monotonic()
            for reader in self._readers:
                with suppress(ValueError, LookupError, TypeError, AttributeError):
                    reader.read(event)

    async def has_heard_enough(self) -> None:
        while not (self._halt or self._hangs):
            await asyncio.sleep(_LOOK_SECONDS)
            await self.usage()

    async def usage(self) -> Usage | None:
        """So far. The log is told too."""
        found = await asyncio.to_thread(lambda: [reader.usage() for reader in self._readers])
        usage = next(filter(None, [*found, self._printed_usage]), None)
        try:
            usage = usage and plausible(usage)
        except ValueError:
            return None
        if self._log:
            self._log.spend(usage)
        return usage

    def report(self, ran: ProgramRun, secrets: Secrets) -> Report:
        """The agent's own answer counts for more than its exit status."""
        if printed := _CODEX_TOKENS.search(ran.errors):
            self._printed_usage = Usage(tokens=int(re.sub(r"\D", "", printed[1])))
        answer = self._answer
        said = secrets.mask_output(answer.text) if answer else ""
        is_done = bool(answer and not answer.is_error) and (ran.status == 0 or not self._is_wrapped)
        closing = [] if is_done else _closing_lines(ran, answer, said)
        status = answer.status if answer and answer.is_error else None

        bad_login = next(filter(says_bad_login, closing), said if status == 401 else None)
        if halt := self._halt or (bad_login and f"The agent's login was refused: {tail(bad_login, 500)}"):
            raise Halt(secrets.mask_output(halt))
        if limit := next(filter(says_try_later, closing), said if _is_busy(status) else None):
            return Report(Ending.POSTPONED, tail(limit.removeprefix("ERROR: ")))
        if ran.status == TRY_LATER_STATUS and not is_done:
            return Report(Ending.POSTPONED, ran.reason())
        if is_done or (answer is None and ran.status == 0):
            summary = (
                tail((said or ran.output).strip()) or "The program exited with status 0 and printed nothing."
            )
            return Report(
                Ending.DONE, summary, [path for each in self._readers for path in each.denied_files]
            )
        is_its_error = answer and answer.is_error and said
        return Report(Ending.FAILED, f"The program {ran.how}: {tail(said)}" if is_its_error else ran.reason())

    @property
    def _answer(self) -> Answer | None:
        return next((reader.answer for reader in self._readers if reader.answer), None)

    @property
    def _halt(self) -> str | None:
        return next((reader.halt for reader in self._readers if reader.halt), None)

    @property
    def _hangs(self) -> bool:
        is_silent = time.monotonic() - self._heard_at > LINGER_SECONDS
        return is_silent and self._answer is not None and not self._is_wrapped


def _is_busy(status: int | None) -> bool:
    return status is not None and (status == 429 or status >= 500)


def _closing_lines(ran: ProgramRun, answer: Answer | None, said: str) -> list[str]:
    if answer:
        return [said] if answer.is_error else []
    output, errors = (
        [line.strip() for line in without_colours(text).split("\n")[-100:] if not _SAYS_NOTHING.match(line)]
        for text in (ran.output, _CODEX_TOKENS.sub("", ran.errors))
    )
    # One that exits with 0 has got past what it warned of. Codex repeats its error, so its last is the one.
    is_codex = bool(errors) and errors[-1].startswith("ERROR: ")
    return output[-1:] + ([] if ran.status == 0 else errors[-1 if is_codex else -_CLOSING_ERRORS :])
