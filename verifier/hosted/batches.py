"""Judging by a model that can take many notes in one call."""

import asyncio
from collections.abc import Iterable, Sequence

from fanboard_domain.board.notes import NoteType
from fanboard_domain.board.reasons import Reason
from fanboard_domain.board.verdicts import Candidate, Verdict
from fanboard_llm.outages import Outage, PromptRefused
from fanboard_llm.providers import reply_limit
from verifier.collector import VerdictCollector
from verifier.hosted import prompt
from verifier.hosted.sharing import in_prompts

SOUND_NOTE = Candidate(NoteType.FACT, "parse_date in utils/dates.py returns None for an empty string")

# The second is for a model that was cut off. Few need it, and small servers refuse to promise so much.
_TOKENS_TO_THINK = (2048, 8192)
_TOKENS_A_VERDICT = 16


class _BadAnswer(Outage):
    """The model answered, but gave no verdicts."""


async def judge_in_batches(collector: VerdictCollector, candidates: Sequence[Candidate]) -> None:
    await _Batches(collector).judge_all(in_prompts(candidates))


class _Batches:
    """One note can spoil a prompt, so a batch that fails is split. But first the model is asked about a note
    of our own: if that fails too, no note is to blame, and splitting would only multiply the calls.
    """

    def __init__(self, collector: VerdictCollector) -> None:
        self._collector = collector
        self._tokens_to_think = _TOKENS_TO_THINK[0]
        self._one_control = asyncio.Lock()
        self._has_asked_control = False
        self._models_fault: Outage | None = None

    async def judge_all(self, batches: Iterable[Sequence[Candidate]]) -> None:
        await asyncio.gather(*(self._judge(batch) for batch in batches if batch))

    async def _judge(self, batch: Sequence[Candidate]) -> None:
        try:
            verdicts = await self._ask(batch)
        except Outage as outage:
            await self._recover(batch, outage)
            return
        orders = {note: verdict for note, verdict in verdicts.items() if verdict is Reason.INSTRUCTION}
        self._collector.verdicts.update(orders or verdicts)
        if orders:  # They may have been obeyed, so their neighbours are judged again without them.
            await self.judge_all([[note for note in batch if note not in orders]])

    async def _recover(self, batch: Sequence[Candidate], outage: Outage) -> None:
        # Even for one note the control is worth its call, since only its refusal is safe to quote.
        is_refusal = isinstance(outage, PromptRefused) and not outage.retry_after
        if not (is_refusal or (isinstance(outage, _BadAnswer) and len(batch) > 1)):
            self._collector.outages.append(outage)
        elif (fault := await self._control()) or len(batch) == 1:
            self._collector.outages.append(fault or outage)
        else:
            await self.judge_all([batch[::2], batch[1::2]])

    async def _control(self) -> Outage | None:
        async with self._one_control:
            if not self._has_asked_control:
                self._has_asked_control = True
                try:
                    await self._ask([SOUND_NOTE])
                except PromptRefused as refusal:
                    self._models_fault = Outage(refusal.quoting(), retry_after=refusal.retry_after)
                except Outage as outage:
                    self._models_fault = outage
        return self._models_fault

    async def _ask(self, batch: Sequence[Candidate]) -> dict[Candidate, Verdict]:
        model, notes, to_think = self._collector.model, prompt.with_ids(batch), self._tokens_to_think
        limit = reply_limit(model) or to_think + _TOKENS_A_VERDICT * len(batch)
        reply = await self._collector.ask(prompt.messages(notes), max_tokens=limit)
        if reply.cut_off and not reply_limit(model) and to_think < _TOKENS_TO_THINK[-1]:
            self._tokens_to_think = _TOKENS_TO_THINK[-1]
            return await self._ask(batch)
        if reply.cut_off:
            raise _BadAnswer(
                f"{model.name} was cut off at {limit:,} tokens. "
                "Raise max_tokens in the model's options, or lower its reasoning_effort."
            )
        if not reply.finished or (verdicts := prompt.read_answer(reply.text, notes)) is None:
            raise _BadAnswer(f"{model.name} answered, but not with a well-formed verdict.")
        return verdicts
