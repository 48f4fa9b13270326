"""The built-in agent: a small tool-calling loop that coordinates a mission, or works on one subtask."""
