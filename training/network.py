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
from fanboard_llm.gate.excerpts import INNER_LINKS, Cue
from fanboard_llm.gate.graph import Compiled, Graph
from fanboard_llm.gate.inputs import FEATURES, Link
from fanboard_llm.gate.questions import EXITS, HEADS
from training.batches import Batch

RANK = 16
NEVER = -1e4

_DROPOUT = 0.05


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
        queries, self.keys = (
            functional.linear(distances, weights[f"{part}.weight"], weights[f"{part}.bias"])
            .view(2 * base.REACH, base.HEADS, -1)
            .permute(1, 2, 0)
            for part in projections[:2]
        )
        self.scaled_queries = queries * encoder.SCALE

    def forward(self, x: Tensor, places: "Places", pull: Tensor, inner_pull: Tensor) -> Tensor:
        """`x` has a row for each token of the source, and then for each real token of each note."""
        (notes, tokens), source = places.real.shape, places.source
        of_source, of_notes = self.attend(x).split([source, len(x) - source])
        padded = x.new_zeros(notes, tokens, 3 * base.WIDTH).index_put_((places.real,), of_notes)
        query, key, value = padded.view(notes, tokens, 3, base.HEADS, -1).permute(2, 3, 0, 1, 4).contiguous()
        query, attended = query * encoder.SCALE, []
        scores = query @ key.mT + self._by_key(key, places.buckets[:, -tokens:]) + places.padding
        if source:
            queries, keys, values = of_source.view(source, 3, base.HEADS, -1).permute(1, 2, 0, 3).contiguous()
            queries = queries * encoder.SCALE
            inner = torch.baddbmm(
                (inner_pull.T @ places.inner_links).view(-1, source, source), queries, keys.mT
            )
            inner = inner[:, None] + self._by_key(keys[:, None], places.inner_buckets)
            inner = inner + _by_distance(queries[:, None], self.keys, places.inner_buckets)
            attended.append((inner[:, 0].softmax(-1) @ values).transpose(0, 1))
            keys, values = keys[:, 1:], values[:, 1:]
            pulled = (pull.T @ places.links).view(base.HEADS, -1, source - 1)
            cited = torch.baddbmm(pulled, query.flatten(1, 2), keys.mT).unflatten(1, (notes, tokens))
            scores = torch.cat([cited + self._by_key(keys[:, None], places.buckets[:, :-tokens]), scores], -1)
        shares = (scores + _by_distance(query, self.keys, places.buckets)).softmax(-1)
        on_source, on_note = shares.split([shares.shape[-1] - tokens, tokens], -1)
        read = on_note @ value
        if source:
            read = read + (on_source.flatten(1, 2) @ values).view_as(read)
        attended.append(read.permute(1, 2, 0, 3)[places.real])
        x = normalised(
            x + self.mix(torch.cat(attended).flatten(1)), self.weights, f"{self.name}.attention.output"
        )
        return normalised(
            x + self.narrow(functional.gelu(self.widen(x))), self.weights, f"{self.name}.output"
        )

    def _by_key(self, keys: Tensor, buckets: Tensor) -> Tensor:
        return _by_distance(keys, self.scaled_queries, buckets.T).mT


def _by_distance(content: Tensor, table: Tensor, buckets: Tensor) -> Tensor:
    """Attention has the heads first, then the notes."""
    nearest, farthest = int(buckets.min()), int(buckets.max())
    near = content.flatten(1, 2) @ table[..., base.REACH + nearest : base.REACH + farthest + 1]
    return near.unflatten(1, content.shape[1:3]).gather(
        -1, (buckets - nearest).expand(*content.shape[:2], -1, -1)
    )


class Places:
    """How the tokens of a batch stand to each other, which is the same at every layer."""

    def __init__(self, notes: Batch) -> None:
        self.real = notes.ids != 0
        self.padding = ~self.real[:, None] * NEVER
        self.buckets = torch.from_numpy(base.buckets(notes.links.shape[2], notes.links.shape[1]))
        self.links = notes.links.float().flatten(0, 2).T
        self.source = len(notes.source.ids) if notes.source else 0
        if notes.source:
            self.inner_buckets = torch.from_numpy(base.buckets(0, self.source))
            self.inner_links = torch.from_numpy(notes.source.links).float().flatten(0, 1).T


class Network(nn.Module):
    """At each exit, a fault's log-odds are a sum: from the whole note, and from its worst tokens."""

    def __init__(self, weights: dict[str, Tensor]) -> None:
        super().__init__()
        self.weights = weights
        distances = normalised(weights["deberta.encoder.rel_embeddings.weight"], weights, "deberta.encoder")
        self.layers = nn.ModuleList(
            Layer(weights, f"deberta.encoder.layer.{number}", distances) for number in range(base.LAYERS)
        )
        self.features = nn.Parameter(torch.zeros(FEATURES, base.WIDTH))
        self.cues = nn.Parameter(torch.zeros(len(Cue), base.WIDTH))
        self.pulls = nn.Parameter(torch.zeros(base.LAYERS, len(Link), base.HEADS))
        self.inner_pulls = nn.Parameter(torch.zeros(base.LAYERS, INNER_LINKS, base.HEADS))
        self.whole, self.token, self.by_feature = (
            nn.ModuleDict({str(depth): _head(inputs) for depth in EXITS})
            for inputs in (base.WIDTH, base.WIDTH, FEATURES)
        )
        self.pooled = _head(base.WIDTH)

    def forward(self, notes: Batch) -> Iterator[tuple[Tensor, Tensor]]:
        """At each exit, the log-odds for each note, and for each of its tokens."""
        places = Places(notes)
        real = places.real
        x = functional.dropout(self._embedded(notes.ids[real]), _DROPOUT, self.training)
        x = x + notes.features[real] @ self.features
        if notes.source:
            cues = torch.from_numpy(notes.source.cues) @ self.cues
            x = torch.cat([self._embedded(torch.tensor(notes.source.ids)) + cues, x])
        for depth, layer in enumerate(self.layers, start=1):
            x = layer(x, places, self.pulls[depth - 1], self.inner_pulls[depth - 1])
            if depth in EXITS:
                padded = x.new_zeros(*real.shape, base.WIDTH).index_put((real,), x[places.source :])
                yield self._odds(str(depth), padded, notes)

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
