"""What a turn costs: a worker records its tool's output, takes its update, and sometimes shares a note."""
