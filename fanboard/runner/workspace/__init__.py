"""Where an attempt works, and what it changed there."""
