"""A Pydantic AI fan-out with a run for each file. The lines marked `# board` are all that Fanboard adds.

MODEL=PROVIDER:NAME python examples/frameworks/with_pydantic_ai.py a.py b.py
"""

import asyncio
import os
import sys
from pathlib import Path

from pydantic_ai import Agent

from fanboard.adapters.pydantic_ai import Fanout  # board


def read_file(name: str) -> str:
    """Read a file of the current folder."""
    return Path(Path(name).name).read_text()


async def review(model, files):
    with Fanout("Review the files") as fanout:  # board
        agent = Agent(
            model,
            instructions="You look for bugs.",
            tools=[read_file],
            capabilities=[fanout.capability()],  # board
        )
        runs = [agent.run(f"Review {name}") for name in files]
        return [result.output for result in await asyncio.gather(*runs)]


if __name__ == "__main__":
    print(*asyncio.run(review(os.environ["MODEL"], sys.argv[1:])), sep="\n\n")
