"""The local stack: finds, starts and supervises the servers that `fanboard up` runs."""
