"""Getting a model ready, once: check that the machine can take it, download it and quantise it."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import psutil
from filelock import FileLock, Timeout

from fanboard_domain.board.verdicts import SMALL_GATE
from fanboard_domain.errors import Invalid, Unavailable
from fanboard_llm.local.cache import LocalModel

ALTERNATIVE = (
    "To use a hosted model or Ollama instead, set FANBOARD_SUMMARY_MODEL to its litellm name, "
    "as in: FANBOARD_SUMMARY_MODEL=ollama_chat/qwen3:8b"
)

_FILES = ["config.json", "generation_config.json", "*token*.json", "chat_template.*", "model*.safetensors*"]


@dataclass(frozen=True, slots=True)
class Needs:
    """In bytes, for 16-bit weights. The ratios were measured on the default model."""

    weights: int
    download: int

    @property
    def quantised(self) -> int:
        return int(self.weights * 0.3)

    @property
    def disk(self) -> int:
        return self.download + self.quantised

    @property
    def memory(self) -> int:
        return int(self.weights * 1.3)

    def shortfall(self, *, memory: int, disk: int) -> str | None:
        if memory < self.memory:
            return f"needs {_size(self.memory)} of memory, and {_size(memory)} is available"
        if disk < self.disk:
            return f"needs {_size(self.disk)} of disk, and {_size(disk)} is free"
        return None


def is_prepared(name: str) -> bool:
    return LocalModel.named(name).weights.is_dir()


def prepare(name: str, say: Callable[[str], None]) -> None:
    """Return when the model is in the cache, which is at once if it is there already.

    Raises `Invalid` for a name that is no model, and `Unavailable` if this machine cannot get or hold it.
    """
    if name == SMALL_GATE:
        from fanboard_llm.gate.base import fetch

        fetch(say)
        return
    model = LocalModel.named(name)
    if model.weights.is_dir():
        return
    model.weights.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(model.weights.parent / "prepare.lock")  # One for all models, since memory is for all.
    try:
        lock.acquire(blocking=False)
    except Timeout:
        say("Waiting for another process, which is preparing a local model.")
        lock.acquire()
    try:
        if not model.weights.is_dir():
            _prepare(model, say)
    finally:
        lock.release()


def _prepare(model: LocalModel, say: Callable[[str], None]) -> None:
    needs = _folder_needs(model) if model.is_folder else _hub_needs(model)
    free = shutil.disk_usage(model.cache).free
    if shortfall := needs.shortfall(memory=psutil.virtual_memory().available, disk=free):
        raise Unavailable(f"The model {model.name} {shortfall}. {ALTERNATIVE}")
    say(
        f"Preparing the model {model.name}. This happens once, and takes a {_size(needs.download)} download, "
        f"{_size(needs.disk)} of disk and {_size(needs.memory)} of memory."
    )
    say(ALTERNATIVE)
    source = Path(model.source) if model.is_folder else _download(model)
    say(f"Quantising it to about {_size(needs.quantised)}, in {model.weights.parent}.")
    _quantise(model, source)


def _folder_needs(model: LocalModel) -> Needs:
    weights = sum(file.stat().st_size for file in Path(model.source).glob("*.safetensors"))
    if not weights:
        raise Invalid(f"{model.source} is not a folder with safetensors weights in it.")
    return Needs(weights, download=0)


def _hub_needs(model: LocalModel) -> Needs:
    import huggingface_hub as hub
    from huggingface_hub.errors import HFValidationError, RepositoryNotFoundError
    from huggingface_hub.utils.tqdm import disable_progress_bars

    try:
        with disable_progress_bars():
            files = hub.snapshot_download(model.source, allow_patterns=_FILES, dry_run=True)
    except (HFValidationError, RepositoryNotFoundError):
        raise Invalid(
            f"{model.source!r} is neither a folder nor a model that the Hugging Face hub lets you read."
        ) from None
    except Exception as error:  # The hub's errors, and its HTTP client's, share no base class.
        raise _not_downloaded(model, error) from None
    weights = sum(file.file_size or 0 for file in files if file.filename.endswith(".safetensors"))
    if not weights:
        raise Invalid(f"{model.source} has no safetensors weights.")
    return Needs(weights, download=sum(file.file_size or 0 for file in files if file.will_download))


def _download(model: LocalModel) -> Path:
    import huggingface_hub as hub

    try:
        return Path(hub.snapshot_download(model.source, allow_patterns=_FILES))
    except Exception as error:
        raise _not_downloaded(model, error) from None


def _not_downloaded(model: LocalModel, error: Exception) -> Unavailable:
    return Unavailable(f"Could not download {model.source} ({type(error).__name__}: {error}). {ALTERNATIVE}")


def _quantise(model: LocalModel, source: Path) -> None:
    """In a process of its own, which gives all its memory back."""
    for abandoned in model.weights.parent.glob("partial-*"):
        shutil.rmtree(abandoned, ignore_errors=True)
    with tempfile.TemporaryDirectory(prefix="partial-", dir=model.weights.parent) as scratch:
        target = Path(scratch) / "weights"
        variables = {
            "MALLOC_MMAP_THRESHOLD_": "1048576",  # glibc then returns freed tensors.
            "PYTHONPATH": os.pathsep.join(sys.path),  # In this order, no `verifier.py` hides ours.
        }
        done = subprocess.run(
            [sys.executable, "-P", "-m", "fanboard_llm.local.quantise", source, target],
            stdin=subprocess.DEVNULL,
            env=os.environ | variables,
            capture_output=True,
            text=True,
            errors="replace",
        )
        if done.returncode:
            last_words = done.stderr.strip().rpartition("\n")[2]
            cause = "it was killed, perhaps for lack of memory" if done.returncode < 0 else last_words
            raise Unavailable(f"Could not quantise {model.source}: {cause}. {ALTERNATIVE}")
        target.rename(model.weights)


def _size(count: int) -> str:
    return f"{count / 1e9:.1f} GB" if count >= 1e9 else f"{count / 1e6:.0f} MB"
