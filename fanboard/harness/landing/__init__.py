"""`--merge-into`: a git worktree for each attempt, and checked work landing on one branch."""
