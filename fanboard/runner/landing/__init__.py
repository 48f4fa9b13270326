"""Moving the branch: the queue, the ticket and the atomic push."""
