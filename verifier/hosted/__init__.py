"""Judging by a hosted model, which takes many notes in one call."""
