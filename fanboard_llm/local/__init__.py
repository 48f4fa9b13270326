"""`local/<hub name or folder>`: a model that runs on this machine, in one process that all workers share."""

from fanboard_llm.local.weights import is_prepared, prepare

__all__ = ["is_prepared", "prepare"]
