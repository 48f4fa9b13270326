"""`fanboard agent`, except that a first attempt reaches its model without the slow import of litellm."""

import os
import sys

import httpx

from fanboard.agent.budget import Spent
from fanboard.agent.model import Turn
from fanboard.cli import main
from fanboard.cli.work import agent_model
from fanboard_domain.tool_calls import ToolCall


def connect(model):
    def ask(_, messages, tools):
        body = {"model": model.name, "messages": messages, "tools": tools}
        url = f"{model.api_base}/chat/completions"
        reply = httpx.post(url, json=body, timeout=60, verify=False, trust_env=False).json()
        calls = [ToolCall(id=c["id"], **c["function"]) for c in reply["choices"][0]["message"]["tool_calls"]]
        return Turn("", calls, Spent(calls=1, tokens=reply["usage"]["total_tokens"]))

    return ask


if os.environ["FANBOARD_ATTEMPT"] == "1":
    agent_model.connect = connect
main(["agent", *sys.argv[1:]])
