"""The base model's layers in ONNX Runtime, with the trained changes.

A source never sees the note, so nothing in a note can change how its source is read. The layers are built at
start, so that the repository need hold only the changes. training/network.py is the same in torch.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fanboard_llm.gate import base
from fanboard_llm.gate.graph import RUNTIME, Array, Compiled, Graph

Pretrained = Callable[[str], Array]
Memory = tuple[Array, Array]
"""The keys and the values of a source's tokens at one layer."""

SCALE = 1 / math.sqrt(3 * base.WIDTH // base.HEADS)
PROJECTIONS = [f"attention.self.{part}_proj" for part in ("query", "key", "value")]

_BY_HEAD = (base.HEADS, base.WIDTH // base.HEADS)
_NO_BIAS = np.zeros((1, 1, 1), np.float32)


class Layer:
    """It takes one text at a time, with a row for each token."""

    def __init__(self, pretrained: Pretrained, number: int, trained: Mapping[str, Array]) -> None:
        self._pretrained: Pretrained = lambda name: pretrained(f"deberta.encoder.layer.{number}.{name}")
        self._trained, self._number = trained, number
        self.project = self._projecting()
        """From `x` to its queries, keys and values."""
        self.finish = self._finishing(distances(pretrained))

    def _projecting(self) -> Compiled:
        graph = Graph()
        split = graph.node(
            "Reshape", self._linear(graph, "x", "attend", *PROJECTIONS), np.array([-1, 3, *_BY_HEAD])
        )
        return graph.compiled([graph.node("Transpose", split, perm=[1, 2, 0, 3])], x=np.float32)

    def _finishing(self, distances: Array) -> Compiled:
        """DeBERTa scores two tokens by their contents, and by each content with their distance."""
        graph = Graph()
        node = graph.node

        def by_distance(content: str, projection: str, index: str) -> str:
            table = distances @ self._pretrained(f"{projection}.weight").T + self._pretrained(
                f"{projection}.bias"
            )
            by_head = (table * SCALE).reshape(-1, *_BY_HEAD).transpose(1, 2, 0)
            near = node("Slice", by_head, "nearest", "farthest", np.array([2], np.int32))
            return node("GatherElements", node("MatMul", content, near), index, axis=2)

        def added(x: str, change: str, name: str) -> str:
            scale, shift = (self._pretrained(f"{name}.LayerNorm.{part}") for part in ("weight", "bias"))
            return node("LayerNormalization", node("Add", x, change), scale, shift, epsilon=base.EPSILON)

        scores = node("FusedMatMul", "query", "key", domain=RUNTIME, transB=1, alpha=SCALE)
        scores = node("Add", node("Add", scores, "bias"), by_distance("query", PROJECTIONS[1], "by_query"))
        by_key = node("Transpose", by_distance("key", PROJECTIONS[0], "by_key"), perm=[0, 2, 1])
        attended = node("MatMul", node("Softmax", node("Add", scores, by_key)), "value")
        attended = node("Reshape", node("Transpose", attended, perm=[1, 0, 2]), np.array([-1, base.WIDTH]))
        x = added("x", self._linear(graph, attended, "mix", "attention.output.dense"), "attention.output")
        wide = node("Gelu", self._linear(graph, x, "widen", "intermediate.dense"), domain=RUNTIME)
        x = added(x, self._linear(graph, wide, "narrow", "output.dense"), "output")
        return graph.compiled(
            [x],
            **dict.fromkeys(("x", "query", "key", "value", "bias"), np.float32),
            **dict.fromkeys(("by_query", "by_key", "nearest", "farthest"), np.int32),
        )

    def _linear(self, graph: Graph, x: str, ours: str, *names: str) -> str:
        weight, bias = (
            np.concatenate([self._pretrained(f"{n}.{part}") for n in names]) for part in ("weight", "bias")
        )
        weight += np.matmul(
            *(self._trained[f"layers.{self._number}.{ours}.{part}"] for part in ("up", "down"))
        )
        return graph.node("Add", graph.linear(x, weight), bias)


def memories(layers: Sequence[Layer], x: Array, links: NDArray[np.bool_], pulls: Array) -> Iterator[Memory]:
    """Of a source, less its first token. A layer is worked out only when the note comes to it."""
    places, pulled = _places(0, len(x)), _pulling(links)
    query, key, value = layers[0].project(x=x)[0]
    yield key[:, 1:], value[:, 1:]
    for (layer, following), pull in zip(pairwise(layers), pulls[:-1], strict=True):
        (x,) = layer.finish(x=x, query=query, key=key, value=value, bias=pulled(pull), **places)
        query, key, value = following.project(x=x)[0]
        yield key[:, 1:], value[:, 1:]


def states(
    layers: Sequence[Layer], x: Array, source: Iterator[Memory] | None, links: NDArray[np.bool_], pulls: Array
) -> Iterator[Array]:
    """Of a note, after each layer. `pulls` says how much each link draws each head of each layer."""
    places, bias = _places(links.shape[1], len(x)), _NO_BIAS
    pulled = _pulling(np.pad(links, [(0, 0), (0, len(x)), (0, 0)]))
    for layer, pull in zip(layers, pulls, strict=True):
        query, key, value = layer.project(x=x)[0]
        if source:
            keys, values = next(source)
            key, value = np.concatenate([keys, key], 1), np.concatenate([values, value], 1)
            bias = pulled(pull)
        (x,) = layer.finish(x=x, query=query, key=key, value=value, bias=bias, **places)
        yield x


def distances(pretrained: Pretrained) -> Array:
    return normalised(pretrained("deberta.encoder.rel_embeddings.weight"), pretrained, "deberta.encoder")


def normalised(x: Array, pretrained: Pretrained, name: str) -> Array:
    standard = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + base.EPSILON)
    return np.asarray(
        standard * pretrained(f"{name}.LayerNorm.weight") + pretrained(f"{name}.LayerNorm.bias")
    )


def _pulling(links: NDArray[np.bool_]) -> Callable[[Array], Array]:
    """Each set of links is a number, so that its pull on every head is looked up and not summed."""
    bits = 1 << np.arange(links.shape[-1])
    sets, members = links @ bits, (np.arange(2 * bits[-1])[:, None] & bits > 0).astype(np.float32)
    return lambda pull: np.einsum("lh,sl->hs", pull, members).take(sets, 1)


def _places(source: int, note: int) -> dict[str, Any]:
    buckets = base.buckets(source, note).astype(np.int32)
    index = np.broadcast_to(buckets - buckets.min(), (base.HEADS, *buckets.shape))
    return {
        "by_query": index.copy(),
        "by_key": index.mT.copy(),
        "nearest": buckets.min().reshape(1) + base.REACH,
        "farthest": buckets.max().reshape(1) + base.REACH + 1,
    }
