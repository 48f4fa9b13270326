"""Each real framework with a model that plays a script. They are slow to import, so that is put off.

A script is a function from what the model is shown to its text, or to a tool's name and arguments.
"""

import asyncio
from itertools import count
from typing import NamedTuple

_IDS = (f"call_{number}" for number in count())


class Shown(NamedTuple):
    instructions: str
    tools: set[str]
    prompts: list[str]
    results: list[str]
    # Of each message in turn, as a server of OpenAI's chat API would get them.
    roles: tuple[str, ...]


class LangGraph:
    name = "langgraph"

    def model(self, script):
        import langsmith
        from langchain_core.language_models import BaseChatModel
        from langchain_core.messages import AIMessage, convert_to_openai_messages
        from langchain_core.outputs import ChatGeneration, ChatResult

        langsmith.configure(enabled=False)  # One variable in the environment would send traces to LangSmith.

        class Scripted(BaseChatModel):
            @property
            def _llm_type(self):
                return "scripted"

            def bind_tools(self, tools, **_):
                return self.bind(tools={tool.name for tool in tools})

            def _generate(self, messages, stop=None, run_manager=None, tools=()):
                system, prompts, results = (
                    [message.text for message in messages if message.type == kind]
                    for kind in ("system", "human", "tool")
                )
                roles = tuple(each["role"] for each in convert_to_openai_messages(messages))
                match script(Shown("".join(system), tools, prompts, results, roles)):
                    case name, arguments:
                        reply = AIMessage(
                            "", tool_calls=[{"name": name, "args": arguments, "id": next(_IDS)}]
                        )
                    case text:
                        reply = AIMessage(text)
                return ChatResult(generations=[ChatGeneration(message=reply)])

        return Scripted()

    async def run(self, fanout, script, goal, tool):
        await fanout.create_agent(self.model(script), [tool]).ainvoke({"messages": [("user", goal)]})


class OpenAIAgents:
    name = "openai_agents"

    def model(self, script):
        import agents
        from agents.models.chatcmpl_converter import Converter
        from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call

        agents.set_tracing_disabled(True)  # Traces go to OpenAI.

        async def respond(call):
            prompts = [item["content"] for item in call.input if item.get("role") == "user"]
            results = [item["output"] for item in call.input if "output" in item]
            roles = tuple(each["role"] for each in Converter.items_to_messages(call.input))
            shown = Shown(
                call.system_instructions, {tool.name for tool in call.tools}, prompts, results, roles
            )
            match await asyncio.to_thread(script, shown):
                case name, arguments:
                    return [function_call(name, arguments, call_id=next(_IDS))]
                case text:
                    return [assistant_message(text)]

        return ScriptedModel([ModelStep.respond(respond) for _ in range(20)])

    def agent(self, script, tool):
        from agents import Agent, function_tool

        return Agent("Tester", model=self.model(script), tools=[function_tool(tool)])

    async def run(self, fanout, script, goal, tool):
        await fanout.run(self.agent(script, tool), goal)


class StreamedOpenAIAgents(OpenAIAgents):
    async def run(self, fanout, script, goal, tool):
        async with fanout.run_streamed(self.agent(script, tool), goal) as result:
            async for _ in result.stream_events():
                pass


class PydanticAI:
    name = "pydantic_ai"

    def model(self, script):
        from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
        from pydantic_ai.models.function import FunctionModel
        from pydantic_ai.models.openai import OpenAIChatModel
        from pydantic_ai.providers.openai import OpenAIProvider

        unasked = OpenAIChatModel("none", provider=OpenAIProvider("http://127.0.0.1/v1", "none"))

        def respond(messages, info):
            sent = asyncio.run(unasked._map_messages(messages, info.model_request_parameters))
            roles = tuple(each["role"] for each in sent)
            parts = [part for message in messages for part in message.parts]
            prompts = [part.content for part in parts if part.part_kind == "user-prompt"]
            results = [part.model_response_str() for part in parts if part.part_kind == "tool-return"]
            tools = {tool.name for tool in info.function_tools}
            match script(Shown(info.instructions, tools, prompts, results, roles)):
                case name, arguments:
                    return ModelResponse([ToolCallPart(name, arguments)])
                case text:
                    return ModelResponse([TextPart(text)])

        return FunctionModel(respond)

    async def run(self, fanout, script, goal, tool):
        from pydantic_ai import Agent

        await Agent(self.model(script), tools=[tool], capabilities=[fanout.capability()]).run(goal)
