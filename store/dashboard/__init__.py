"""What serves the dashboard. Its reads take no lock, and each gives a bounded number of rows."""
