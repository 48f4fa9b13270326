"""Webhooks: the operator's commands, recording messages, and their delivery."""
