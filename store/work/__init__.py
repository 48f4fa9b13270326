"""Subtasks: spawning them, leasing them, and how their status changes."""
