"""How often the pre-checks refuse honest work, and how often they pass a secret or an order."""
