"""A mission: its coordinator and its rounds. Its workers run under a runner."""
