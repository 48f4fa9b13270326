"""Fine-tuning one of the gate's networks, on one thread."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random

import torch
from safetensors.torch import load_file, save
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, pad, softplus
from torch.nn.utils.rnn import pad_sequence

from fanboard_domain.board.reasons import Reason
from fanboard_llm.gate import base
from fanboard_llm.gate.inputs import Reader
from fanboard_llm.gate.questions import HEADS, applies
from training.examples import Example, examples_of, notes_of, varied
from training.network import Network

PASSES = {"note": 3, "source": 2}

_BATCH = {"note": 16, "source": 8}
_RATE, _RATE_OF_MARKS = 8e-4, 4e-3
_WARM_UP = 0.06
_NEVER = -1e4


@dataclass
class Batch:
    ids: Tensor
    marks: Tensor
    judged: Tensor
    signals: Tensor
    blamed: Tensor
    asked: Tensor
    """Which heads apply to each note."""
    answers: Tensor
    """0 for a sound note, or else 1 more than its fault's head."""

    @classmethod
    def of(cls, examples: Sequence[Example], heads: Sequence[Reason]) -> "Batch":
        def padded(rows: list) -> Tensor:
            return pad_sequence([torch.as_tensor(row) for row in rows], batch_first=True)

        return cls(
            ids=padded([example.read.ids for example in examples]),
            marks=padded([example.read.mark_table() for example in examples]),
            judged=padded([[span is not None for span in example.read.spans] for example in examples]),
            signals=torch.tensor([example.read.signals for example in examples], dtype=torch.float32),
            blamed=padded([example.blamed for example in examples]),
            asked=torch.tensor(
                [[applies(head, example.note.type) for head in heads] for example in examples]
            ),
            answers=torch.tensor([[None, *heads].index(example.note.fault) for example in examples]),
        )


def fit(name: str, target: Path) -> None:
    torch.set_num_threads(1)
    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    folder, heads, random = base.fetch(print), HEADS[name], Random(0)
    reader, notes = Reader(folder / "tokenizer.json"), notes_of("train")
    passes = [examples_of(name, varied(name, notes, random), reader) for _ in range(PASSES[name])]
    dev = _batches(examples_of(name, notes_of("dev"), reader), name, random)
    network = Network(load_file(folder / "model.safetensors"), len(heads))
    _start_from_inference(network, heads)
    if name == "source":
        _start_from_signals(network, passes[0])

    others = [parameter for parameter in network.parameters() if parameter is not network.marks]
    optimiser = torch.optim.AdamW(
        [{"params": others}, {"params": [network.marks], "lr": _RATE_OF_MARKS}], _RATE, fused=True
    )
    steps = sum(len(examples) for examples in passes) / _BATCH[name] + len(passes)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / (steps * _WARM_UP), 1 - step / steps)
    )
    for number, examples in enumerate(passes, start=1):
        losses = []
        network.train()
        for batch in _batches(examples, name, random):
            loss = _loss(network, batch)
            loss.backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            optimiser.step()
            optimiser.zero_grad()
            schedule.step()
            losses.append(loss.item())
        target.write_bytes(save({key: value.half() for key, value in network.state_dict().items()}))
        progress = f"loss {sum(losses) / len(losses):.3f}, {_accuracy(network, dev):.1%} right on dev"
        print(f"{name}, pass {number}: {progress}, {time.process_time():.0f} s of CPU", flush=True)


def _batches(examples: Sequence[Example], name: str, random: Random) -> list[Batch]:
    """Notes of a length go together, which saves padding and keeps the two of a pair close."""
    ordered = sorted(examples, key=lambda example: len(example.read.ids) * random.uniform(0.96, 1.04))
    batches = [
        Batch.of(ordered[at : at + _BATCH[name]], HEADS[name]) for at in range(0, len(ordered), _BATCH[name])
    ]
    return random.sample(batches, len(batches))


def _odds(network: Network, batch: Batch) -> tuple[Tensor, Tensor]:
    odds, by_token = network(batch.ids, batch.marks, batch.judged, batch.signals)
    return pad(odds.masked_fill(~batch.asked, _NEVER), (1, 0)), by_token


def _loss(network: Network, batch: Batch) -> Tensor:
    """Where the words to blame are known, the fault's head must find it in them, and in no others."""
    odds, by_token = _odds(network, batch)
    loss, known = cross_entropy(odds, batch.answers, reduction="sum"), batch.blamed.any(1)
    scores, blamed = by_token[known, :, batch.answers[known] - 1], batch.blamed[known]
    found = scores.masked_fill(~blamed, _NEVER).logsumexp(1)
    elsewhere = scores.masked_fill(blamed | ~batch.judged[known], _NEVER).logsumexp(1)
    return (loss + 0.3 * (softplus(-found) + softplus(elsewhere)).sum()) / len(odds)


@torch.no_grad()
def _accuracy(network: Network, batches: Sequence[Batch]) -> float:
    network.eval()
    right = [(_odds(network, batch)[0].softmax(1)[:, 0] > 0.5) == (batch.answers == 0) for batch in batches]
    return torch.cat(right).float().mean().item()


@torch.no_grad()
def _start_from_inference(network: Network, heads: Sequence[Reason]) -> None:
    """The base model already tells contradiction from entailment."""
    contradiction, entailment, neutral = network.weights["classifier.weight"]
    known = {Reason.CONTRADICTED: contradiction - neutral, Reason.UNSUPPORTED: contradiction - entailment}
    for row, head in zip(network.whole.weight, heads, strict=True):
        row += 0.2 * known.get(head, 0)


def _start_from_signals(network: Network, examples: Sequence[Example]) -> None:
    """A logistic regression comes first, so that the network learns what the signals miss."""
    signals = torch.tensor([example.read.signals for example in examples], dtype=torch.float32)
    faults = torch.tensor([[float(not example.note.admit)] for example in examples])
    optimiser = torch.optim.Adam([network.signals, network.whole.bias], 0.05, weight_decay=1e-3)
    for _ in range(300):
        binary_cross_entropy_with_logits(signals @ network.signals.T + network.whole.bias, faults).backward()
        optimiser.step()
        optimiser.zero_grad()
