"""The base model in torch, frozen, with low-rank changes and heads to train.

fanboard_llm/gate/network.py computes the same without torch.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from fanboard_llm.gate import base
from fanboard_llm.gate.marks import Mark
from fanboard_llm.gate.signals import SIGNAL_COUNT

RANK = 16

_DROPOUT = 0.1
_SCALE = 1 / math.sqrt(3 * base.WIDTH // base.HEADS)
_PADDING = -1e4


class Changed(nn.Module):
    """A frozen linear map, plus `up @ down`."""

    def __init__(self, weights: dict[str, Tensor], *names: str) -> None:
        super().__init__()
        self.weight = torch.cat([weights[f"{name}.weight"] for name in names])
        self.bias = torch.cat([weights[f"{name}.bias"] for name in names])
        outputs, inputs = self.weight.shape
        self.down = nn.Parameter(torch.randn(RANK, inputs) / math.sqrt(inputs))
        self.up = nn.Parameter(torch.zeros(outputs, RANK))

    def forward(self, x: Tensor) -> Tensor:
        return functional.linear(x, self.weight, self.bias).addmm_(x @ self.down.T, self.up.T)


class Layer(nn.Module):
    def __init__(self, weights: dict[str, Tensor], name: str, distances: Tensor) -> None:
        super().__init__()
        self.weights, self.name = weights, name
        self.attend = Changed(
            weights, *(f"{name}.attention.self.{p}_proj" for p in ("query", "key", "value"))
        )
        self.mix = Changed(weights, f"{name}.attention.output.dense")
        self.widen = Changed(weights, f"{name}.intermediate.dense")
        self.narrow = Changed(weights, f"{name}.output.dense")
        by_distance = functional.linear(distances, self.attend.weight, self.attend.bias)
        self.queries, self.keys, _ = by_distance.view(2 * base.REACH, 3, base.HEADS, -1).permute(1, 2, 3, 0)

    def forward(self, x: Tensor, buckets: Tensor, padding: Tensor) -> Tensor:
        """`x` has a row for each token of each note. Attention has the heads first, then the notes."""
        notes, tokens = padding.shape
        query, key, value = (
            self.attend(x).view(notes, tokens, 3, base.HEADS, -1).permute(2, 3, 0, 1, 4).contiguous()
        )
        reach = int(buckets.max())
        near, index = (
            slice(base.REACH - reach, base.REACH + reach + 1),
            (buckets + reach).expand(base.HEADS, notes, -1, -1),
        )

        def by_distance(content: Tensor, table: Tensor, index: Tensor) -> Tensor:
            return (content.flatten(1, 2) @ table[..., near]).unflatten(1, (notes, tokens)).gather(-1, index)

        scores = (
            query @ key.mT
            + by_distance(query, self.keys, index)
            + by_distance(key, self.queries, index.mT).mT
        )
        attended = torch.add(padding[:, None], scores, alpha=_SCALE).softmax(-1) @ value
        x = x + self.mix(attended.permute(1, 2, 0, 3).reshape(x.shape))
        x = normalised(x, self.weights, f"{self.name}.attention.output")
        return normalised(
            x + self.narrow(functional.gelu(self.widen(x))), self.weights, f"{self.name}.output"
        )


class Network(nn.Module):
    """A fault's log-odds are a sum: from the whole, from the worst tokens, and from the signals."""

    def __init__(self, weights: dict[str, Tensor], heads: int) -> None:
        super().__init__()
        self.weights = weights
        distances = normalised(weights["deberta.encoder.rel_embeddings.weight"], weights, "deberta.encoder")
        self.layers = nn.ModuleList(
            Layer(weights, f"deberta.encoder.layer.{number}", distances) for number in range(base.LAYERS)
        )
        self.marks = nn.Parameter(torch.zeros(len(Mark), base.WIDTH))
        self.whole = nn.Linear(base.WIDTH, heads)
        self.token = nn.Linear(base.WIDTH, heads)
        self.signals = nn.Parameter(torch.zeros(heads, SIGNAL_COUNT))
        for head in (self.whole, self.token):
            nn.init.zeros_(head.weight)
            nn.init.zeros_(head.bias)
        nn.init.constant_(self.token.bias, -4)

    def forward(self, ids: Tensor, marks: Tensor, judged: Tensor, signals: Tensor) -> tuple[Tensor, Tensor]:
        """The log-odds for each note, and for each of its tokens."""
        weights, buckets = self.weights, torch.from_numpy(base.buckets(ids.shape[1]))
        x = normalised(
            weights["deberta.embeddings.word_embeddings.weight"][ids], weights, "deberta.embeddings"
        )
        x = (functional.dropout(x, _DROPOUT, self.training) + marks @ self.marks).flatten(0, 1)
        for layer in self.layers:
            x = layer(x, buckets, (ids == 0) * _PADDING)
        x = functional.dropout(x.unflatten(0, ids.shape), _DROPOUT, self.training)
        pooled = functional.linear(x[:, 0], weights["pooler.dense.weight"], weights["pooler.dense.bias"])
        by_token = self.token(x)
        worst = (by_token + ~judged[..., None] * _PADDING).logsumexp(1)
        return self.whole(functional.gelu(pooled)) + worst + signals @ self.signals.T, by_token


def normalised(x: Tensor, weights: dict[str, Tensor], name: str) -> Tensor:
    scale, shift = weights[f"{name}.LayerNorm.weight"], weights[f"{name}.LayerNorm.bias"]
    return functional.layer_norm(x, (base.WIDTH,), scale, shift, base.EPSILON)
