"""Agent frameworks' runs as workers of a fan-out. Each framework's module needs the extra of its name."""
