"""`local/<hub name or folder>`: a model that runs on this machine, in one process that all workers share."""

from fanboard_llm.local.weights import prepare

__all__ = ["prepare"]
