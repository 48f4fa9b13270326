"""The built-in agent as a judge: a short conversation, with tools that only read, which is stored nowhere."""

from collections.abc import Callable

from fanboard.agent.budget import Spent
from fanboard.agent.history import arguments_of, reply_of
from fanboard.agent.model import Message, NoAnswer
from fanboard.agent.model_calls import patiently
from fanboard.agent.resources import Resources
from fanboard.agent.tools.files import READING_TOOLS
from fanboard.agent.tools.tool import FileContext
from fanboard_domain.errors import FanboardError, NotFound
from fanboard_domain.sessions.toolsets import Toolset

_MAX_TURNS = 30
_LABEL = "Judge"
_INSTRUCTIONS = "You judge the work of others. You can read the files in {folder}, and change nothing."


async def judge(resources: Resources, question: str, charge: Callable[[Spent], None]) -> str:
    """Gives the model's answer."""
    tools = {tool.name: tool for tool in READING_TOOLS}
    declared = Toolset(tools=[tool.declared for tool in tools.values()], skills=[]).for_openai()
    messages: list[Message] = [
        {"role": "system", "content": _INSTRUCTIONS.format(folder=resources.folder.root)},
        {"role": "user", "content": question},
    ]
    for _ in range(_MAX_TURNS):
        turn = await patiently(resources, _LABEL, None, messages, declared)
        charge(turn.spent)
        if turn.cut_off or not turn.calls:
            return "" if turn.cut_off else turn.text
        messages.append(reply_of(turn.text, turn.calls) | turn.reasoning)
        for call in turn.calls:
            try:
                if call.name not in tools:
                    raise NotFound(f"There is no tool {call.name}.")
                result = await tools[call.name].call(FileContext(resources), arguments_of(call))
            except FanboardError as refusal:
                result = f"Error: {refusal.detail}"
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
    raise NoAnswer(f"The model gave no answer in {_MAX_TURNS} turns.")
