"""The built-in agent: a small loop that asks a model and calls tools, as a coordinator or a worker."""
