"""Numbers of bytes, as an operator reads them."""

from pydantic import ByteSize


def in_words(size: int) -> str:
    return ByteSize(size).human_readable(decimal=True, separator=" ")
