"""The stages of an attempt, a file each."""
