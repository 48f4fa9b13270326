"""The ledger's types and pure rules: who owns which unit of work, and the evidence."""
