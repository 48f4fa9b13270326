"""Fine-tuning the gate's network, on one thread."""

import time
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import count, islice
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
from training.batches import Batch, Rounds
from training.network import NEVER, Network, worst

_STEPS, _WARM_UP_STEPS, _COOL_DOWN_STEPS = 2200, 25, 800
_BATCHES_A_STEP = 2
_RATE, _RATE_OF_FEATURES, _RATE_OF_PULLS = 5e-4, 3e-3, 2e-2
_WEIGHT_OF_EXITS = (0.2, 0.3, 1)


class Training:
    def __init__(self) -> None:
        torch.set_num_threads(1)
        torch.manual_seed(0)
        torch.set_flush_denormal(True)
        folder = base.fetch(print)
        self.rounds = Rounds(Reader(folder / "tokenizer.json"))
        self.network = network = Network(
            {k: v.float() for k, v in load_file(folder / "model.safetensors").items()}
        )
        self._remembered = cache(network.remembered)
        _start_from_inference(network)
        _start_from_features(network, self.rounds.batches(0))
        quick = {network.features: _RATE_OF_FEATURES, network.pulls: _RATE_OF_PULLS}
        groups = [{"params": [each], "lr": rate} for each, rate in quick.items()]
        groups.append({"params": [each for each in network.parameters() if each not in quick]})
        self._optimiser = torch.optim.AdamW(groups, _RATE, fused=True)
        self._rates = [group["lr"] for group in self._optimiser.param_groups]

    def steps(self) -> Iterator[list[Batch]]:
        for number in count(1):
            batches = self.rounds.batches(number)
            yield from (batches[at : at + _BATCHES_A_STEP] for at in range(0, len(batches), _BATCHES_A_STEP))

    def learn(self, batches: Sequence[Batch], share: float) -> float:
        """One step, at this share of the highest rates. Returns the loss at the last exit."""
        for group, rate in zip(self._optimiser.param_groups, self._rates, strict=True):
            group["lr"] = rate * share
        notes, total = sum(len(batch.ids) for batch in batches), 0.0
        for batch in batches:
            losses = [_loss(batch, *answer) / notes for answer in self._answers(batch)]
            sum(each * weight for each, weight in zip(losses, _WEIGHT_OF_EXITS, strict=True)).backward()
            total += losses[-1].item()
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), 1.0)
        self._optimiser.step()
        self._optimiser.zero_grad()
        return total

    def write(self, target: Path) -> None:
        target.write_bytes(save({key: value.half() for key, value in self.network.state_dict().items()}))

    def _answers(self, batch: Batch) -> list[tuple[Tensor, Tensor]]:
        return list(self.network(batch, self._remembered(batch.source) if batch.source else None))


def fit(target: Path) -> None:
    training, losses = Training(), []
    for step, batches in enumerate(islice(training.steps(), _STEPS), start=1):
        share = min(step / _WARM_UP_STEPS, 1, (_STEPS + 1 - step) / _COOL_DOWN_STEPS)
        losses.append(training.learn(batches, share))
        if step % 50 == 0:
            print(f"Step {step}: loss {fmean(losses[-50:]):.3f}, {time.process_time():.0f} s", flush=True)
    training.write(target)


def _with_sound(batch: Batch, odds: Tensor) -> Tensor:
    return pad(odds.masked_fill(~batch.asked, NEVER), (1, 0))


def _loss(batch: Batch, odds: Tensor, by_token: Tensor) -> Tensor:
    """Where the words to blame are known, the fault's head must find it in them, and in no others."""
    loss = cross_entropy(_with_sound(batch, odds), batch.answers, reduction="sum")
    known = batch.blamed.any(1)
    scores, blamed = by_token[known, :, batch.answers[known] - 1], batch.blamed[known]
    found = scores.masked_fill(~blamed, NEVER).logsumexp(1)
    elsewhere = scores.masked_fill(blamed | ~batch.judged[known], NEVER).logsumexp(1)
    each = (softplus(-scores) * blamed).sum(1) / blamed.sum(1)
    return loss + (0.3 * (softplus(-found) + softplus(elsewhere)) + 0.1 * each).sum()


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
