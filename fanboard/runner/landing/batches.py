"""The lander's work: test what waits, land what is sound, and send the rest back."""

import asyncio
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from uuid import UUID

from fanboard.concurrency import all_of
from fanboard.runner.landing import policy
from fanboard.runner.landing.branch import REFUSAL_SECONDS, Branch
from fanboard.runner.landing.chain import Chain, Link
from fanboard.runner.landing.line import Line, digest
from fanboard.runner.landing.suite import Suite
from fanboard.runner.options import RunnerOptions
from fanboard.runner.process.environment import task_variables
from fanboard.runner.workspace.checking import check_commit
from fanboard.runner.workspace.clone import Clones
from fanboard.runner.workspace.git import GitError
from fanboard_domain.arguments import made_storable
from fanboard_domain.work.attempts import CheckRun, Ending
from fanboard_domain.work.causes import as_typed
from fanboard_domain.work.landing import MAX_BATCH, Entry, Landing, Verdict

_AGAIN = "Its way onto the branch was interrupted. Its change is kept."


@dataclass(slots=True)
class Batches:
    """`runs` is how many checks, or runs of the suite, may go at once."""

    line: Line
    branch: Branch
    clones: Clones
    options: RunnerOptions
    suite: Suite | None
    runs: int
    say: Callable[[str], None]
    # The tip, if the suite has passed on it on this machine, and no change has been blamed since.
    proved: str | None = None
    _chain: Chain = field(init=False)
    _leaves: dict[UUID, str] = field(default_factory=dict)
    # After git has refused a batch, it is halved until the change at fault is alone.
    _most: int = MAX_BATCH

    def __post_init__(self) -> None:
        self._chain = Chain(self.branch, self.clones)

    @property
    def size(self) -> int:
        size = min(policy.batch_size(self.line.memory.history, self.runs), self._most)
        return size if self.suite else min(size, 2 * self.runs)

    @property
    def is_searching(self) -> bool:
        return any(link.suite_runs for link in self._chain.links)

    def forget(self) -> None:
        """Once it has let go, another lander may do anything."""
        self._chain.links, self._leaves = [], {}

    def note_green(self, run: CheckRun) -> None:
        self.proved = run.commit
        self.line.remember(green=digest(self.line.terms, run.commit), suite_seconds=run.seconds)

    async def step(self, entries: Sequence[Entry]) -> None:
        if unheard := [each for each in entries if each.landing_commit != self._leaves.get(each.session_id)]:
            return await self._find_out(unheard)
        tip = await self.branch.tip()
        await self.line.give(await self._chain.update(tip, entries, self.size))
        if not (links := self._chain.links[: self._most]):
            return None
        if self.suite is None:
            return await self._land(links)
        if passed := [length for length, link in enumerate(links, 1) if link.suite_passed]:
            return await self._land(links[: passed[-1]])
        history, failures = self.line.memory.history, [len(link.suite_failures) for link in links]
        if policy.first_is_to_blame(history, failures):
            return await self._blame(self.suite, links[0])
        return await self._test(self.suite, links, policy.next_runs(history, failures, self.runs))

    async def _test(self, suite: Suite, links: list[Link], lengths: list[int]) -> None:
        tip, longest = links[0].base, links[lengths[-1] - 1]
        self.line.remember(batch=lengths[-1], runs=len(lengths))
        await self.line.publish()
        self.say(f"Running the suite on the first {', '.join(map(str, lengths))} of the changes that wait.")

        async def run_on(link: Link) -> bool:
            link.suite_runs.append(run := await suite.run(link.commit, tip, self.line.memory))
            return run.passed and link is longest

        async with self.branch.holding(self.line.holder, links[-1].commit):
            await all_of([run_on(links[length - 1]) for length in lengths], until=bool)
        self.line.remember(batch=0, runs=0)

    async def _blame(self, suite: Suite, link: Link) -> None:
        """The branch or this machine may be what is broken, so the suite must have passed without it."""
        session_id, failure = link.entry.session_id, link.suite_failures[-1]
        if self.proved != link.base:
            report = partial(self._report_flaky, session_id)
            self.note_green(await suite.require_green(link.base, self.line.memory, report))
        text = f"With its change the suite {failure.outcome}. Without it, the suite passes."
        text += f"\n{as_typed(failure.command)}\n{failure.output}"
        self.proved = None
        await self._send_back(Verdict(session_id=session_id, ending=Ending.FAILED, text=text))

    async def _send_back(self, verdict: Verdict) -> None:
        self.line.remember(history=policy.after_blame(self.line.memory.history))
        await self.line.give([verdict])

    async def _land(self, links: list[Link]) -> None:
        """Each task's own check must hold on the very commit that lands for it."""
        await self._check(links)
        failed = next((link for link in links if link.check and not link.check.passed), None)
        sound = links[: links.index(failed)] if failed else links
        while self.suite and sound and not sound[-1].suite_passed:
            sound = sound[:-1]
        if sound and not await self._push(sound):
            return
        if failed:
            await self._send_back(
                Verdict(session_id=failed.entry.session_id, ending=Ending.FAILED, check=failed.check)
            )

    async def _check(self, links: list[Link]) -> None:
        """No run starts once one has failed, since all behind that are about to change."""
        command, has_failed = self.options.check, False
        due = (link for link in links if link.check is None and link.commit != link.entry.commit)

        async def one_after_another(command: str) -> None:
            nonlocal has_failed
            while not has_failed and (link := next(due, None)):
                seconds, variables = self.options.check_seconds(link.entry), task_variables(link.entry)
                async with self.clones.one() as clone:
                    check = partial(check_commit, command, clone, link.commit, link.base, seconds, variables)
                    # It has passed on another base, so a failure is confirmed.
                    link.check = run if (run := await check()).passed else await check()
                has_failed |= not link.check.passed

        if command and any(link.commit != link.entry.commit for link in links):
            async with self.branch.holding(self.line.holder, links[-1].commit):
                await all_of([one_after_another(command) for _ in range(self.runs)])

    async def _push(self, links: list[Link]) -> bool:
        """Says whether they have landed. If not, the next step finds what is left to do."""
        base, commit, passed = links[0].base, links[-1].commit, links[-1].suite_passed
        landings = [
            Landing(
                session_id=link.entry.session_id,
                commit=link.commit,
                changed_nothing=link.commit == link.base,
                check=link.check,
            )
            for link in links
        ]
        if refused := await self.line.ask_leave(landings, passed):
            await self._find_out([link.entry for link in links if link.entry.session_id in refused])
            return False
        self._leaves |= {each.session_id: each.commit for each in landings}
        if not await self._advance(links, base, commit):
            return False
        del self._chain.links[: len(links)]
        await self._note_landed(links)
        await self.line.give(
            [Verdict(session_id=each.session_id, ending=Ending.DONE, commit=each.commit) for each in landings]
        )
        await self.branch.pack_if_due()
        return True

    async def _advance(self, links: list[Link], base: str, commit: str) -> bool:
        tickets = {link.entry.session_id: link.entry.commit for link in links}
        give_up_at = time.monotonic() + REFUSAL_SECONDS
        while True:
            try:
                await self.branch.advance(base, commit, tickets)
                return True
            except GitError as error:
                if commit != base and await self.branch.contains(commit):  # Only the answer was lost.
                    await self.branch.withdraw(list(tickets))
                    return True
                if gone := tickets.keys() - await self.branch.ticket_holders(list(tickets)):
                    await self._find_out([link.entry for link in links if link.entry.session_id in gone])
                if gone or await self.branch.tip() != base:
                    return False
                if time.monotonic() > give_up_at:
                    await self._take_refusal(links, error)
                    return False
            await asyncio.sleep(REFUSAL_SECONDS / 10)

    async def _take_refusal(self, links: list[Link], error: GitError) -> None:
        self._most = max(len(links) // 2, 1)
        if len(links) == 1:
            text = made_storable(self.clones.sandbox.secrets.mask_output(str(error)))
            session_id = links[0].entry.session_id
            await self.line.give(
                [Verdict(session_id=session_id, ending=Ending.FAILED, text=text, is_refused=True)]
            )

    async def _note_landed(self, links: list[Link]) -> None:
        runs = [run for link in links for run in link.suite_runs]
        flakes = sum(not run.passed for run in runs)
        self.line.remember(
            history=policy.after_landing(self.line.memory.history, len(links), len(runs), flakes)
        )
        self._most = MAX_BATCH
        if passed := links[-1].suite_passed:
            self.note_green(passed)
        for link in links:
            del self._leaves[link.entry.session_id]
            if link.suite_passed and link.suite_failures:
                await self._report_flaky(link.entry.session_id, link.suite_failures[0])

    async def _report_flaky(self, session_id: UUID, failure: CheckRun) -> None:
        self.say(f"The suite is flaky: it both failed and passed on {(failure.commit or '')[:12]}.")
        await self.line.report_flaky(session_id, failure)

    async def _find_out(self, entries: Sequence[Entry]) -> None:
        """Some lander may have pushed these, or be about to. Without their tickets none can any more."""
        await self.branch.withdraw([entry.session_id for entry in entries])
        verdicts = []
        for entry in entries:
            commit = self._leaves.pop(entry.session_id, None) or entry.landing_commit
            if commit and await self.branch.contains(commit):
                verdicts.append(Verdict(session_id=entry.session_id, ending=Ending.DONE, commit=commit))
            else:
                verdicts.append(Verdict(session_id=entry.session_id, ending=Ending.POSTPONED, text=_AGAIN))
        await self.line.give(verdicts)
