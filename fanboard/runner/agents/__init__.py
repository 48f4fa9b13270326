"""The agents that a runner can start. Each reads its own output."""
