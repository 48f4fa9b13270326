"""The only way to start a program: its environment, its sandbox and its limits."""
