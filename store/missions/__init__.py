"""Missions: their commands, their rounds and their verdicts."""
