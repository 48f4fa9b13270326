"""An Agents SDK fan-out with a run for each file. The lines marked `# board` are all that Fanboard adds.

MODEL=NAME python examples/frameworks/with_openai_agents.py a.py b.py
"""

import asyncio
import os
import sys
from pathlib import Path

from agents import Agent, function_tool

from fanboard.adapters.openai_agents import Fanout  # board


@function_tool
def read_file(name: str) -> str:
    """Read a file of the current folder."""
    return Path(Path(name).name).read_text()


async def review(model, files):
    agent = Agent("Reviewer", instructions="You look for bugs.", model=model, tools=[read_file])
    with Fanout("Review the files") as fanout:  # board
        runs = [fanout.run(agent, f"Review {name}") for name in files]  # board
        return [result.final_output for result in await asyncio.gather(*runs)]


if __name__ == "__main__":
    print(*asyncio.run(review(os.environ["MODEL"], sys.argv[1:])), sep="\n\n")
