"""How much a tenant stores and for how long, and the operator's ways to erase, export and delete it."""
