"""Commands that get work done: runners, missions and the built-in agent."""
