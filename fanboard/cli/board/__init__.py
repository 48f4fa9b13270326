"""Commands for sessions and their board."""
