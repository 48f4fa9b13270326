"""The base model in torch, frozen, with low-rank changes and heads to train.

fanboard_llm/gate/model.py computes the same without torch. The frozen maps run in 8 bits here too, in both
directions, which halves the time.
"""

import math
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from fanboard_llm.gate import base, encoder
from fanboard_llm.gate.graph import Compiled, Graph
from fanboard_llm.gate.inputs import FEATURES, LINKS
from fanboard_llm.gate.questions import EXITS, HEADS
from training.batches import Batch

RANK = 16
NEVER = -1e4

_DROPOUT = 0.1


def _rounded(weight: Tensor) -> Compiled:
    graph = Graph()
    return graph.compiled([graph.linear("x", weight.contiguous().numpy())], x=np.float32)


class _Frozen(torch.autograd.Function):
    @staticmethod
    def forward(context, x: Tensor, forth: Compiled, back: Compiled) -> Tensor:
        context.back = back
        return torch.from_numpy(forth(x=x.detach().numpy())[0])

    @staticmethod
    def backward(context, gradient: Tensor) -> tuple[Tensor, None, None]:
        return torch.from_numpy(context.back(x=gradient.contiguous().numpy())[0]), None, None


class Changed(nn.Module):
    """A frozen linear map, plus `up @ down`."""

    def __init__(self, weights: dict[str, Tensor], *names: str) -> None:
        super().__init__()
        weight = torch.cat([weights[f"{name}.weight"] for name in names])
        self.forth, self.back = _rounded(weight), _rounded(weight.T)
        self.bias = torch.cat([weights[f"{name}.bias"] for name in names])
        outputs, inputs = weight.shape
        self.down = nn.Parameter(torch.randn(RANK, inputs) / math.sqrt(inputs))
        self.up = nn.Parameter(torch.zeros(outputs, RANK))

    def forward(self, x: Tensor) -> Tensor:
        return _Frozen.apply(x, self.forth, self.back).add_(self.bias).addmm_(x @ self.down.T, self.up.T)


class Layer(nn.Module):
    def __init__(self, weights: dict[str, Tensor], name: str, distances: Tensor) -> None:
        super().__init__()
        self.weights, self.name = weights, name
        projections = [f"{name}.{projection}" for projection in encoder.PROJECTIONS]
        self.attend = Changed(weights, *projections)
        self.mix = Changed(weights, f"{name}.attention.output.dense")
        self.widen = Changed(weights, f"{name}.intermediate.dense")
        self.narrow = Changed(weights, f"{name}.output.dense")
        self.queries, self.keys = (
            functional.linear(distances, weights[f"{part}.weight"], weights[f"{part}.bias"])
            .view(2 * base.REACH, base.HEADS, -1)
            .permute(1, 2, 0)
            for part in projections[:2]
        )

    def forward(
        self, x: Tensor, real: Tensor, buckets: Tensor, memory: Tensor | None, pull: Tensor
    ) -> Tensor:
        """`x` has a row for each real token of each note. Attention has the heads first, then the notes."""
        (notes, tokens), source = real.shape, buckets.shape[1] - real.shape[1]
        padded = x.new_zeros(notes, tokens, 3 * base.WIDTH).index_put_((real,), self.attend(x))
        query, key, value = padded.view(notes, tokens, 3, base.HEADS, -1).permute(2, 3, 0, 1, 4).contiguous()

        def by_distance(content: Tensor, table: Tensor, buckets: Tensor) -> Tensor:
            nearest, farthest = int(buckets.min()), int(buckets.max())
            near = content.flatten(1, 2) @ table[..., base.REACH + nearest : base.REACH + farthest + 1]
            return near.unflatten(1, content.shape[1:3]).gather(
                -1, (buckets - nearest).expand(*content.shape[:2], -1, -1)
            )

        scores = query @ key.mT + by_distance(key, self.queries, buckets[:, source:].T).mT
        scores = scores + ~real[:, None] * (NEVER / encoder.SCALE)
        if memory is not None:
            keys, values = memory.float()
            cited = (query.flatten(1, 2) @ keys.mT).unflatten(1, (notes, tokens)) + pull / encoder.SCALE
            cited = cited + by_distance(keys[:, None], self.queries, buckets[:, :source].T).mT
            scores = torch.cat([cited, scores], -1)
        shares = ((scores + by_distance(query, self.keys, buckets)) * encoder.SCALE).softmax(-1)
        on_source, on_note = shares.split([source, tokens], -1)
        attended = on_note @ value
        if memory is not None:
            attended = attended + (on_source.flatten(1, 2) @ values).view_as(attended)
        x = x + self.mix(attended.permute(1, 2, 0, 3)[real].flatten(1))
        x = normalised(x, self.weights, f"{self.name}.attention.output")
        return normalised(
            x + self.narrow(functional.gelu(self.widen(x))), self.weights, f"{self.name}.output"
        )


class Network(nn.Module):
    """At each exit, a fault's log-odds are a sum: from the whole note, and from its worst tokens."""

    def __init__(self, weights: dict[str, Tensor]) -> None:
        super().__init__()
        self.weights = weights
        distances = normalised(weights["deberta.encoder.rel_embeddings.weight"], weights, "deberta.encoder")
        self.for_source = [encoder.Layer(lambda name: weights[name].numpy(), n) for n in range(base.LAYERS)]
        self.layers = nn.ModuleList(
            Layer(weights, f"deberta.encoder.layer.{number}", distances) for number in range(base.LAYERS)
        )
        self.features = nn.Parameter(torch.zeros(FEATURES, base.WIDTH))
        self.pulls = nn.Parameter(torch.zeros(base.LAYERS, LINKS, base.HEADS))
        self.whole, self.token, self.by_feature = (
            nn.ModuleDict({str(depth): _head(inputs) for depth in EXITS})
            for inputs in (base.WIDTH, base.WIDTH, FEATURES)
        )
        self.pooled = _head(base.WIDTH)

    def remembered(self, ids: tuple[int, ...]) -> Tensor:
        """A source's keys and values. Nothing that is trained bears on them, so they serve every round."""
        memories = encoder.memories(self.for_source, self._embedded(torch.tensor(ids)).numpy())
        return torch.from_numpy(np.array(list(memories))).half()

    def forward(self, notes: Batch, memories: Tensor | None) -> Iterator[tuple[Tensor, Tensor]]:
        """At each exit, the log-odds for each note, and for each of its tokens."""
        real, (_, tokens, source, _) = notes.ids != 0, notes.links.shape
        buckets, links = torch.from_numpy(base.buckets(source, tokens)), notes.links.float().flatten(0, 2).T
        x = functional.dropout(self._embedded(notes.ids[real]), _DROPOUT, self.training)
        x = x + notes.features[real] @ self.features
        for depth, (layer, pull) in enumerate(zip(self.layers, self.pulls, strict=True), start=1):
            memory = None if memories is None else memories[depth - 1]
            x = layer(x, real, buckets, memory, (pull.T @ links).view(base.HEADS, *notes.links.shape[:3]))
            if depth in EXITS:
                yield self._odds(
                    str(depth), x.new_zeros(*real.shape, base.WIDTH).index_put((real,), x), notes
                )

    def _odds(self, depth: str, x: Tensor, notes: Batch) -> tuple[Tensor, Tensor]:
        x = functional.dropout(x, _DROPOUT, self.training)
        by_token = self.token[depth](x) + self.by_feature[depth](notes.features)
        odds = self.whole[depth](x.sum(1) / (notes.ids != 0).sum(1, keepdim=True))
        if int(depth) == base.LAYERS:
            weight, bias = (self.weights[f"pooler.dense.{part}"] for part in ("weight", "bias"))
            odds = odds + self.pooled(functional.gelu(functional.linear(x[:, 0], weight, bias)))
        return odds + worst(by_token, notes.judged), by_token

    def _embedded(self, ids: Tensor) -> Tensor:
        words = self.weights["deberta.embeddings.word_embeddings.weight"]
        return normalised(words[ids], self.weights, "deberta.embeddings")


def worst(by_token: Tensor, among: Tensor) -> Tensor:
    return (by_token + ~among[..., None] * NEVER).logsumexp(1)


def normalised(x: Tensor, weights: dict[str, Tensor], name: str) -> Tensor:
    scale, shift = weights[f"{name}.LayerNorm.weight"], weights[f"{name}.LayerNorm.bias"]
    return functional.layer_norm(x, (base.WIDTH,), scale, shift, base.EPSILON)


def _head(inputs: int) -> nn.Linear:
    head = nn.Linear(inputs, len(HEADS))
    nn.init.zeros_(head.weight)
    nn.init.zeros_(head.bias)
    return head
