"""The gate: pre-checks, scans and the verdict of a model."""
