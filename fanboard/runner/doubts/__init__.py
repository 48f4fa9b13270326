"""Tells a shortcut from honest work, by the text of a change alone. `conventions.toml` holds the patterns."""

from fanboard.runner.doubts.conventions import is_test
from fanboard.runner.doubts.rules import doubts_in
from fanboard.runner.doubts.steering import put_back
from fanboard.runner.doubts.values import Doubt, FileChange, Task

__all__ = ["Doubt", "FileChange", "Task", "doubts_in", "is_test", "put_back"]
