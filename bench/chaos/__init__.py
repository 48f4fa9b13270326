"""A mixed load under seeded faults, and a checker of what it recorded. See docs/operating/faults.md."""
