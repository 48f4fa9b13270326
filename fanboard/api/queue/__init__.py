"""A mutation's way through the queue: batching, sending, and awaiting the reply."""
