"""Training the small gate. `make gate` runs it, and fanboard_llm/gate/README.md is the model card."""
