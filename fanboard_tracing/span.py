"""What code that is traced may say. Only names, ids and numbers: never text of a user's or a model's."""

from collections.abc import Mapping

Attributes = Mapping[str, str | int]


class Span:
    """This one records nothing."""

    def describe(self, attributes: Attributes) -> None:
        pass

    def fail(self, kind: str) -> None:
        """`kind` is an error's type or code, and not its message."""
