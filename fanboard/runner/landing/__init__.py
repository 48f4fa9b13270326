"""Moving the branch: the queue, its lander, the suite, the ticket and the atomic push."""
