"""An ordinary agent loop on OpenAI's SDK. The lines marked `# board` are all that Fanboard adds.

MODEL=gpt-5.5 fanboard runner -j 4 -- python examples/agent_loop.py
"""

import json
import os
import sys
from pathlib import Path

from openai import OpenAI

from fanboard.client import Client, FanboardError  # board

LIST_FILES = {"name": "list_files", "description": "The current folder.", "parameters": {"type": "object"}}


def call(name, arguments):
    if name == "list_files":
        return sorted(path.name for path in Path().iterdir())
    try:  # board
        return session.call_tool(name, arguments, for_model=True)  # board
    except FanboardError as refusal:  # board
        return {"error": refusal.detail}  # board


session = Client().own_session()  # board
model = OpenAI()
messages = [{"role": "user", "content": sys.stdin.read()}]

for _ in range(50):
    tools = [{"type": "function", "function": LIST_FILES}]
    tools += session.tools().for_openai()  # board
    if update := session.update():  # board
        messages.append({"role": "user", "content": update.content})  # board

    completion = model.chat.completions.create(model=os.environ["MODEL"], messages=messages, tools=tools)
    reply = completion.choices[0].message
    messages.append(reply)
    if not reply.tool_calls:
        print(reply.content)
        break
    for wanted in reply.tool_calls:
        result = call(wanted.function.name, json.loads(wanted.function.arguments))
        messages.append({"role": "tool", "tool_call_id": wanted.id, "content": json.dumps(result)})
else:
    sys.exit("The model did not finish in 50 turns.")
