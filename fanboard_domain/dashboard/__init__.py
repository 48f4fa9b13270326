"""What the dashboard reads and does. Answers have the database's `now`, so no browser's clock matters."""
