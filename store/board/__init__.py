"""Notes: admitting them, reading them, and giving readers their updates."""
