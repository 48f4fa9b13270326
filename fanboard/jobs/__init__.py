"""A job as its owner sees it: its tasks, following it, and its report."""
