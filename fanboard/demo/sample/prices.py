"""The demo's sample project. Both functions have a bug, on purpose."""


def parse_price(text: str) -> float:
    return float(text.removeprefix("$"))


def to_cents(amount: float) -> int:
    return int(amount * 100)
