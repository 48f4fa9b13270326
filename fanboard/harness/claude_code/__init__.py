"""Claude Code on the board: its conversation is a root session, and each of its subagents a worker."""
