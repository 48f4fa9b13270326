"""The reads behind the dashboard. They take no lock, and each gives a bounded number of rows."""
