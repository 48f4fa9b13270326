"""`fanboard setup`: adding Fanboard to an agent program's own settings, and taking it out again."""
