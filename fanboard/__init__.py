"""Fanboard: a verified board, exclusive claims and a ledger for fan-outs of AI agents."""
