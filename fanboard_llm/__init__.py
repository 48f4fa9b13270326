"""Reaching a language model through litellm. The verifier and the built-in agent both do."""
