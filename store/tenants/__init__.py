"""Tenants, their credentials, and what their model has cost."""
