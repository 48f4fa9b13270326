"""Taking tasks and seeing each attempt through. `attempt.py` is the place to start reading."""
