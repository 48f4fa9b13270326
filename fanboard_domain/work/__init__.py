"""Spawned work: subtasks, leases and sub-agent definitions."""
