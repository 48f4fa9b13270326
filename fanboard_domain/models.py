"""The base of the domain's models."""

import pydantic


class BaseModel(pydantic.BaseModel, defer_build=True):
    """Its validator is built on first use. A command or a hook uses a few, and would wait for them all."""
