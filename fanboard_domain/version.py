"""The version that every part of an installation must have.

`fanboard/__init__.py` repeats it for the build, and the Helm chart for its image. A test keeps them equal.
"""

VERSION = "0.2.0"
