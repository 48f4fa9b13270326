"""A LangGraph fan-out with a branch for each file. The lines marked `# board` are all that Fanboard adds.

MODEL=PROVIDER:NAME python examples/frameworks/with_langgraph.py a.py b.py
"""

import operator
import os
import sys
from pathlib import Path
from typing import Annotated, TypedDict

from langgraph.graph import START, StateGraph
from langgraph.types import Send

from fanboard.adapters.langgraph import Fanout  # board


class Review(TypedDict):
    files: list[str]
    findings: Annotated[list[str], operator.add]


def read_file(name: str) -> str:
    """Read a file of the current folder."""
    return Path(Path(name).name).read_text()


def review(model, files):
    with Fanout("Review the files") as fanout:  # board
        agent = fanout.create_agent(model, [read_file], system_prompt="You look for bugs.")  # board

        def branch(name):
            answer = agent.invoke({"messages": [("user", f"Review {name}")]})
            return {"findings": [answer["messages"][-1].text]}

        graph = StateGraph(Review).add_node(branch)
        graph.add_conditional_edges(START, lambda state: [Send("branch", name) for name in state["files"]])
        return graph.compile().invoke({"files": files})["findings"]


if __name__ == "__main__":
    print(*review(os.environ["MODEL"], sys.argv[1:]), sep="\n\n")
