"""Judging on this machine: by the small gate, or by a language model, one narrow question at a time."""
