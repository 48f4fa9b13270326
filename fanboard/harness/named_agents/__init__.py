"""The agents that `--agent` names. Each turns a role into a command line, or refuses the role."""
