"""Fanboard: a verified board, exclusive claims and a ledger for fan-outs of AI agents."""

__version__ = "0.2.0"
