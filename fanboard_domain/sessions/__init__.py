"""Sessions, their events, and the tools that each is offered."""
