"""A worker's line for one model. While notes wait, one thread takes turns at the provider and starts calls.

A call's notes are chosen only when its turn has come, so calls grow as the wait does. A worker holds one turn
at a time, so workers share a provider evenly.
"""

import math
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from uuid import UUID

import fanboard_tracing as tracing
from fanboard_domain.board.reasons import Reason
from fanboard_domain.board.verdicts import Candidate, Judgement, SummaryModel, Usage
from fanboard_domain.errors import Busy
from tasks.runtime.logs import log
from tasks.runtime.model_line.pacer import Turn
from tasks.runtime.model_line.tickets import Ticket, WaitingNote, shares_of
from tasks.runtime.model_line.waiting import Waiting
from tasks.runtime.model_slots import MODEL_THREADS
from tasks.runtime.notifier import Notifier
from verifier.hosted.sharing import size_of
from verifier.judge import judge

_TICK_SECONDS = 0.05
_TRIES = 3
_GRACE_SECONDS = 1

_threads = ThreadPoolExecutor(2 * MODEL_THREADS, "model")


class ModelLine:
    def __init__(self, model: SummaryModel, notifier: Notifier, slots: int) -> None:
        self._model, self._notifier, self._pacer = model, notifier, notifier.pacer(model)
        self._changed = threading.Condition()
        self._other_call = threading.Lock()
        self._waiting = Waiting(slots)
        self._is_moving = False
        self._checked_at = 0.0

    def judge(
        self, tenant_id: UUID, batches: Sequence[Sequence[tuple[UUID, Candidate]]], seconds: float
    ) -> list[Ticket]:
        """A ticket a batch. Each note comes with its mutation's id. Half of the time may be spent waiting."""
        now = time.monotonic()
        tickets = [Ticket(tenant_id, now + seconds / 2, now + seconds, len(notes)) for notes in batches]
        with self._changed:
            for ticket, notes in zip(tickets, batches, strict=True):
                for mutation_id, note in notes:
                    self._waiting.add(WaitingNote(ticket, mutation_id, note))
            self._move()
        for ticket in tickets:
            if ticket.open_notes:
                ticket.done.wait(ticket.give_up_at + _GRACE_SECONDS - time.monotonic())
        return tickets

    def await_turn(self) -> None:
        """For a call that is not about notes. One at a time takes a turn, so they cannot crowd notes out."""
        if (pause := self._pacer.look()[0]) or not self._other_call.acquire(timeout=1):
            raise Busy("The model's provider takes no more calls just now.", retry_after=math.ceil(pause))
        try:
            time.sleep(self._pacer.seconds_to_turn())
        finally:
            self._other_call.release()

    def _move(self) -> None:
        if self._is_moving:
            self._changed.notify()
        elif self._waiting:
            self._is_moving = True
            _threads.submit(self._keep_moving)

    def _keep_moving(self) -> None:
        while self._await_call():
            try:
                self._start_calls()
            except Exception:
                log.exception("A call to the model could not be started")
                time.sleep(_TICK_SECONDS)

    def _await_call(self) -> bool:
        """False once no note waits."""
        with self._changed:
            while True:
                self._dismiss_late(now := time.monotonic())
                self._is_moving = bool(self._waiting)
                if not self._waiting or self._waiting.has_call(now):
                    return self._is_moving
                self._changed.wait(_TICK_SECONDS)

    def _start_calls(self) -> None:
        pause, is_paced = self._pacer.look()
        if pause:
            self._sit_out(pause)
            return
        turn = self._pacer.take_turn() if is_paced else Turn()
        if turn.wait:
            self._sleep(turn.wait)
            if self._pacer.look()[0]:
                return
        with self._changed:
            while call := self._waiting.next_call(time.monotonic(), is_paced=is_paced):
                _threads.submit(self._call, call, turn)
                if is_paced:
                    break

    def _sit_out(self, pause: float) -> None:
        """A short Retry-After is sat out here. A long one is passed on to the callers."""
        now = time.monotonic()
        with self._changed:
            self._dismiss(lambda each: pause >= (each.ticket.give_up_at - now) / 4, pause)
        time.sleep(min(pause, 5 * _TICK_SECONDS))

    def _sleep(self, seconds: float) -> None:
        until = time.monotonic() + seconds
        while (now := time.monotonic()) < until:
            with self._changed:
                self._dismiss_late(now)
            time.sleep(min(until - now, 5 * _TICK_SECONDS))

    def _dismiss_late(self, now: float) -> None:
        if now - self._checked_at >= _TICK_SECONDS:
            self._checked_at = now
            self._dismiss(lambda each: now >= each.ticket.start_by, None)

    def _dismiss(self, which: Callable[[WaitingNote], bool], retry_after: float | None) -> None:
        for each in self._waiting.remove(which):
            each.ticket.retry_after = retry_after or each.ticket.retry_after
            each.ticket.close_note()

    def _call(self, call: list[WaitingNote], turn: Turn) -> None:
        started, gone = time.monotonic(), set[UUID]()
        try:
            gone = self._notifier.gone([each.mutation_id for each in call])
            judgement = self._ask([each for each in call if each.mutation_id not in gone], turn)
        except Exception:
            log.exception("A call to the model failed")
            judgement = Judgement([], Usage())
        with self._changed:
            self._waiting.call_ended(call[0].ticket.tenant_id)
            self._settle(call, gone, judgement, time.monotonic() - started)
            self._move()

    def _ask(self, notes: list[WaitingNote], turn: Turn) -> Judgement:
        if not notes:
            return Judgement([], Usage())
        tickets = {each.ticket for each in notes}
        timeout = min(ticket.give_up_at for ticket in tickets) - time.monotonic()
        with tracing.on_behalf_of(span for ticket in tickets for span in ticket.spans):
            candidates = [each.note for each in notes]
            judgement = judge(self._model, candidates, timeout=timeout, next_turn=self._pacer.seconds_to_turn)
        if judgement.retry_after:
            self._pacer.pause(judgement.retry_after)
        if judgement.rate_limited:
            self._pacer.refused(turn)
        elif turn.episode and not judgement.outage:
            self._pacer.answered()
        return judgement

    def _settle(self, call: list[WaitingNote], gone: set[UUID], judgement: Judgement, seconds: float) -> None:
        """A note that met a 429 goes back to the front of the line."""
        asked = [each for each in call if each.mutation_id not in gone]
        bills = shares_of(judgement.usage, [size_of(each.note) for each in asked])
        again = []
        for each, verdict, bill in zip(asked, judgement.verdicts, bills, strict=False):
            ticket = each.ticket
            ticket.usage += bill
            ticket.seconds = max(ticket.seconds or 0, seconds)
            if verdict is not Reason.VERIFIER_UNAVAILABLE:
                ticket.verdicts[each.note] = verdict
                if words := judgement.unshown.get(each.note):
                    ticket.unshown[each.note] = words
                continue
            ticket.outage, ticket.retry_after = judgement.outage, judgement.retry_after
            each.refusals += 1
            if judgement.rate_limited and each.refusals < _TRIES:
                again.append(each)
        for each in reversed(call):
            each.ticket.gone |= gone & {each.mutation_id}
            if each in again:
                self._waiting.put_back(each)
            else:
                each.ticket.close_note()
