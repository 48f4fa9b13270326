"""The two promises: a database of each format opens whole, and the names in the release's docs still work.

`python -m tests.release.record` makes the recordings at a release. Never record again to make a test pass.
"""
