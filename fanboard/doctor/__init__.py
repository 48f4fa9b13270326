"""What `fanboard doctor` checks. No finding quotes a server's URL or errors, which may hold a password."""
