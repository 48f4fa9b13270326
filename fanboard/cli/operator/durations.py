"""Lengths of time, as an operator types them."""

import re
from datetime import timedelta

import click

_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_LONGEST = timedelta(days=36_500)


class Duration(click.ParamType[timedelta]):
    name = "duration"

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> timedelta:
        if not (typed := re.fullmatch(r"([0-9]{1,8}(?:\.[0-9]+)?) ?([smhdw])", value.strip())):
            self.fail(f"{value!r} is not a number and one of s, m, h, d or w, such as 30d.", param, ctx)
        duration = timedelta(**{_UNITS[typed[2]]: float(typed[1])})
        if not timedelta(0) < duration <= _LONGEST:
            self.fail(f"It must be more than 0, and {_LONGEST.days}d at most.", param, ctx)
        return duration


def as_typed(duration: timedelta) -> str:
    """In the largest unit, short of weeks, that divides it."""
    unit = next((unit for unit in "dhm" if not duration % timedelta(**{_UNITS[unit]: 1})), "s")
    return f"{duration / timedelta(**{_UNITS[unit]: 1}):.10g}{unit}"
