"""Tools that wait: for the user, for a second opinion, or for time to pass."""

import asyncio
from typing import Any

from pydantic import Field

from fanboard.agent.tools.tool import AgentContext, LocalTool
from fanboard_domain.arguments import Arguments, Name, Prose, Text

_EXPERT = (
    "A colleague asks for your advice as an expert in {}. You see only what they write, and have no tools. "
    "Answer briefly and concretely, and say what you are unsure of."
)


class AskUser(Arguments):
    question: Prose


class ConsultExpert(Arguments):
    question: Prose = Field(description="With all the facts: the expert sees nothing else.")
    field: Name = Field(default="software engineering", description="What to be an expert in.")


class WakeMeLater(Arguments):
    seconds: float = Field(gt=0, le=86_400)
    reminder: Text = Field(default="", description="It is given back when you wake.")


async def ask_user_question(agent: AgentContext, asked: AskUser) -> str:
    answer = await agent.resources.user.ask(agent.label, asked.question)
    if answer is None:
        return (
            "No one answered. Decide for yourself and say what you assumed, or report that you are blocked."
        )
    return f"The user answered: {answer}"


async def consult_expert(agent: AgentContext, asked: ConsultExpert) -> str:
    messages = [
        {"role": "system", "content": _EXPERT.format(asked.field)},
        {"role": "user", "content": asked.question},
    ]
    return (await agent.model_caller.ask(messages)).text or "The expert had nothing to say."


async def wake_me_later(_: AgentContext, asked: WakeMeLater) -> str:
    await asyncio.sleep(asked.seconds)
    return f"{asked.seconds:g} s have passed. {asked.reminder}".rstrip()


TOOLS: list[LocalTool[AgentContext, Any]] = [
    LocalTool("ask_user_question", AskUser, ask_user_question, "Ask what only the user can know."),
    LocalTool("consult_expert", ConsultExpert, consult_expert, "Get a second opinion from a fresh model."),
    LocalTool(
        "wake_me_later", WakeMeLater, wake_me_later, "Sleep, at no cost, while something else happens."
    ),
]
