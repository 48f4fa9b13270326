"""Judging by a small local model, one narrow question at a time."""
