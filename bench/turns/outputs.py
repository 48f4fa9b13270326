"""Tool output for a turn to record, and a note that cites it."""

import random

_WORDS = """
    account address adapter archive balance batch billing buffer cache cart client column config cursor
    decode deploy discount draft email encode export filter folder format header import index invoice
    ledger limit locale login merge metric order parse payment policy price query queue refund render
    report retry round router schema session shard socket stream tax tenant token upload vendor window
""".split()  # noqa: SIM905


def output_and_note(chance: random.Random) -> tuple[str, str]:
    """2 to 4 KB in the form of a verbose pytest run with one failure."""

    def name() -> str:
        return "_".join(chance.sample(_WORDS, chance.randint(2, 5)))

    file, failing = f"tests/{chance.choice(_WORDS)}/test_{name()}.py", f"test_{name()}"
    got, wanted = chance.sample(range(10_000), 2)
    lines, size = [f"$ pytest -v {file}"], chance.randint(1700, 3700)
    while sum(map(len, lines)) < size:
        lines.append(f"{file}::test_{name()}[{chance.randrange(1000)}] PASSED")
    summary = f"1 failed, {len(lines) - 1} passed in {chance.uniform(0.1, 9):.2f}s"
    lines += [f"FAILED {file}::{failing} - assert {got} == {wanted}", summary]
    return "\n".join(lines), f"{failing} fails in {file}: it got {got} and expected {wanted}"
