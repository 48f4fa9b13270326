"""Tables, transactions and migrations: the only SQL in Fanboard."""
