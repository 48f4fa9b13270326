"""For hosts that Fanboard does not start: hooks, set-up, and capturing their transcripts."""
