"""The pretrained model that the gate was tuned from."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from fanboard_domain.errors import Unavailable

NAME = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"
REVISION = "6f5cf0a2b59cabb106aca4c287eed12e357e90eb"
"""What was trained are changes to these very weights."""

LAYERS, HEADS, WIDTH = 12, 12, 768
START, END = 1, 2
"""The tokens that stand around a text."""
EPSILON = 1e-7
REACH = 256
"""Distances between tokens fall into this many buckets on either side."""

_FILES = ("tokenizer.json", "model.safetensors")


def fetch(say: Callable[[str], None]) -> Path:
    """The model's folder in the Hugging Face cache. The hub is asked only if it is not there."""
    import huggingface_hub as hub

    cached = [hub.try_to_load_from_cache(NAME, file, revision=REVISION) for file in _FILES]
    if all(isinstance(path, str) for path in cached):
        return Path(str(cached[0])).parent
    say(f"Downloading {NAME}, on which the verifier's model is built. This happens once, and takes 378 MB.")
    try:
        paths = [hub.hf_hub_download(NAME, file, revision=REVISION) for file in _FILES]
    except Exception as error:  # The hub's errors, and its HTTP client's, share no base class.
        raise Unavailable(
            f"Could not download {NAME} ({type(error).__name__}: {error}). With no network, copy a Hugging "
            "Face cache that has it and set HF_HOME. Or set FANBOARD_SUMMARY_MODEL to another model."
        ) from None
    return Path(paths[0]).parent


def buckets(source: int, note: int) -> NDArray[np.int64]:
    """The bucket of the distance from each token of a note to each of its source, and to each of its own.

    It is exact when near, and logarithmic when far. The note's first token stands before the source, where
    the base model expects it.
    """
    own, exact = np.append(0, np.arange(1, note) + source), REACH // 2
    distance = np.subtract.outer(own, np.append(np.arange(source) + 1, own))
    far = np.log(np.maximum(np.abs(distance), exact) / exact) / np.log((2 * REACH - 1) / exact)
    bucket = np.where(
        np.abs(distance) <= exact, distance, np.sign(distance) * (np.ceil(far * (exact - 1)) + exact)
    )
    return np.asarray(bucket.clip(1 - REACH, REACH - 1), np.int64)
