"""Webhooks: what they tell of, and when a message is tried again."""
