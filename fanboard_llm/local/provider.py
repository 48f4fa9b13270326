"""The litellm provider behind `local/...`."""

from typing import Any

from litellm.llms.custom_llm import CustomLLM
from litellm.types.utils import ModelResponse

from fanboard_domain.board.verdicts import SMALL_GATE
from fanboard_llm.gate import serving as gate
from fanboard_llm.local import client
from fanboard_llm.local.cache import PREFIX, LocalModel
from fanboard_llm.local.wire import ChatRequest, ChatResponse, LocalFailure


class LocalProvider(CustomLLM):
    async def acompletion(self, *args: Any, **call: Any) -> ModelResponse:
        request = ChatRequest.model_validate({**call["optional_params"], "messages": call["messages"]})
        name = PREFIX + call["model"]
        answer = await (
            gate.ask(request) if name == SMALL_GATE else client.ask(LocalModel.named(name), request)
        )
        if answer.error:
            raise LocalFailure(answer.error)
        return _response(call["model"], answer)


def _response(model: str, answer: ChatResponse) -> ModelResponse:
    calls = [
        {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
        for call in answer.calls
    ]
    likeliest = [{"token": token, "logprob": logprob} for token, logprob in answer.logprobs.items()]
    choice = {
        "index": 0,
        "finish_reason": answer.finish_reason,
        "message": {"role": "assistant", "content": answer.text, "tool_calls": calls or None},
        "logprobs": {"content": [likeliest[0] | {"top_logprobs": likeliest}]} if likeliest else None,
    }
    usage = {
        "prompt_tokens": answer.prompt_tokens,
        "completion_tokens": answer.completion_tokens,
        "total_tokens": answer.prompt_tokens + answer.completion_tokens,
    }
    return ModelResponse(model=model, choices=[choice], usage=usage)
