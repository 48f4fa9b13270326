"""Tests of the two promises: a release's programs keep working, and its data opens whole.

To guard a new release, add its commit to `RELEASES` and run `python -m tests.release.record COMMIT`.
A recording is never made again to get a test to pass.
"""
