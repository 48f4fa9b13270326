"""The small gate: an encoder, fine-tuned on the rubric's questions, that runs in the worker's own process.

README.md is its model card. Whatever shapes its input is part of the model: train again after changing it.
"""
