"""Fine-tuning the gate's network, in two processes. Neither waits for the other's gradients."""

import time
from collections.abc import Sequence
from itertools import islice
from multiprocessing import get_context
from multiprocessing.connection import wait
from pathlib import Path
from statistics import fmean

import torch
from safetensors.torch import load_file, save
from torch import Tensor
from torch.nn.functional import cross_entropy, pad, softplus

from fanboard_domain.board.reasons import Reason
from fanboard_llm.gate import base
from fanboard_llm.gate.inputs import Reader
from fanboard_llm.gate.questions import HEADS
from training.batches import Batch
from training.network import NEVER, Network, worst
from training.rounds import Rounds

_STEPS, _WARM_UP_STEPS, _COOL_DOWN_STEPS = 4700, 40, 2700
_PROCESSES, _GROUPS_A_STEP, _NOTES_A_STEP = 2, 2, 24
_RATE = 5e-4
_QUICKER = {"features": 8e-4, "cues": 6e-4, "pulls": 8e-3, "inner_pulls": 6e-3}
_WEIGHT_OF_EXITS = (0.15, 0.25, 1)

_forking = get_context("fork")


class Training:
    """Each process has a network of its own. They share the weights that are kept, and the optimiser."""

    def __init__(self) -> None:
        torch.set_num_threads(1)
        torch.manual_seed(0)
        torch.set_flush_denormal(True)
        folder = base.fetch(print)
        self._rounds = Rounds()
        self._reader = Reader(folder / "tokenizer.json")
        self._network = Network({k: v.float() for k, v in load_file(folder / "model.safetensors").items()})
        _start_from_inference(self._network)
        _start_from_features(
            self._network, [Batch.of(notes, self._reader) for notes in islice(self._rounds.groups(), 300)]
        )
        self._kept = {name: each.clone().share_memory_() for name, each in self._network.state_dict().items()}
        self._optimiser = torch.optim.AdamW(
            [{"params": [each]} for each in self._kept.values()], 0, fused=True
        )
        for each in self._kept.values():
            each.grad = torch.zeros_like(each)
        self._optimiser.step()  # It makes its state at the first step.
        for state in self._optimiser.state.values():
            for each in state.values():
                each.share_memory_()
        self._taken, self._lock = _forking.Value("i", 0), _forking.Lock()

    def run(self) -> None:
        processes = [
            _forking.Process(target=self._work, args=[seed], daemon=True) for seed in range(_PROCESSES)
        ]
        for process in processes:
            process.start()
        running = {process.sentinel: process for process in processes}
        while running:
            (ended := running.pop(wait(running)[0])).join()
            if ended.exitcode:
                raise SystemExit("Training failed, and the gate is as it was.")

    def write(self, target: Path) -> None:
        target.write_bytes(save({name: each.half() for name, each in self._kept.items()}))

    def _work(self, seed: int) -> None:
        torch.manual_seed(seed)
        groups, last, losses = self._rounds.groups(), 0, []
        while share := _share_of_rates(step := self._next_step()):
            own = list(islice(groups, (step - last - 1) * _GROUPS_A_STEP, (step - last) * _GROUPS_A_STEP))
            losses.append(self._learn([Batch.of(notes, self._reader) for notes in own], share))
            last = step
            if step % 50 == 0:
                print(f"Step {step}: loss {fmean(losses[-50:]):.3f}, {time.process_time():.0f} s", flush=True)

    def _next_step(self) -> int:
        with self._lock:
            self._taken.value += 1
            return self._taken.value

    def _learn(self, batches: Sequence[Batch], share: float) -> float:
        """One step, at this share of the highest rates. Returns the loss at the last exit."""
        network, total = self._network, 0.0
        for batch in batches:
            losses = [_loss(batch, *answer) / _NOTES_A_STEP for answer in network(batch)]
            sum(each * weight for each, weight in zip(losses, _WEIGHT_OF_EXITS, strict=True)).backward()
            total += losses[-1].item()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        with self._lock:
            for (name, own), group in zip(
                network.named_parameters(), self._optimiser.param_groups, strict=True
            ):
                self._kept[name].grad, group["lr"] = own.grad, _QUICKER.get(name, _RATE) * share
            self._optimiser.step()
            network.load_state_dict(self._kept)
        network.zero_grad()
        return total


def fit(target: Path) -> None:
    training = Training()
    training.run()
    training.write(target)


def _share_of_rates(step: int) -> float:
    return max(0, min(step / _WARM_UP_STEPS, 1, (_STEPS + 1 - step) / _COOL_DOWN_STEPS))


def _with_sound(batch: Batch, odds: Tensor) -> Tensor:
    return pad(odds.masked_fill(~batch.asked, NEVER), (1, 0))


def _loss(batch: Batch, odds: Tensor, by_token: Tensor) -> Tensor:
    """Where the words to blame are known, the fault's head must find it in them, and in no others."""
    whole = cross_entropy(_with_sound(batch, odds), batch.answers, reduction="none") * batch.weights
    scores = by_token[torch.arange(len(odds)), :, batch.answers - 1]  # A sound note's is the last head's.
    found = scores[..., None].masked_fill(~batch.parts, NEVER).logsumexp(1)
    parts = softplus(torch.where(batch.wrong, -found, found)) * batch.parts.any(1)
    blamed = (batch.parts & batch.wrong[:, None]).any(2)
    elsewhere = softplus(scores.masked_fill(blamed | ~batch.judged, NEVER).logsumexp(1)) * blamed.any(1)
    return whole.sum() + 0.6 * parts.sum() + 0.15 * elsewhere.sum()


@torch.no_grad()
def _start_from_inference(network: Network) -> None:
    """The base model already tells contradiction from entailment."""
    entailment, neutral, contradiction = network.weights["classifier.weight"]
    known = {
        Reason.CONTRADICTED: contradiction - (neutral + entailment) / 2,
        Reason.UNSUPPORTED: (contradiction + neutral) / 2 - entailment,
    }
    for row, head in zip(network.pooled.weight, HEADS, strict=True):
        row += 0.2 * known.get(head, 0)


def _start_from_features(network: Network, batches: Sequence[Batch]) -> None:
    """What code finds is weighed first, so that the network learns what that misses."""
    first, *others = network.by_feature.values()
    torch.nn.init.constant_(first.bias, -4)
    optimiser = torch.optim.AdamW(
        [{"params": [first.weight], "weight_decay": 0.15}, {"params": [first.bias], "weight_decay": 0}], 0.02
    )
    for _ in range(12):
        for at, batch in enumerate(batches):
            by_token = first(batch.features)
            _loss(batch, worst(by_token, batch.judged), by_token).backward()
            if at % 16 == 15:
                optimiser.step()
                optimiser.zero_grad()
    optimiser.zero_grad()
    for other in others:
        other.load_state_dict(first.state_dict())
