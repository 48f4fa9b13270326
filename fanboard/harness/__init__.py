"""What runs beside an agent. It imports only the domain and the client, so any program can hold it."""
