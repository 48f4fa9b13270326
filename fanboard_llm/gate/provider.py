"""The litellm provider behind `local/fanboard-gate`."""

from typing import Any

from litellm.llms.custom_llm import CustomLLM
from litellm.types.utils import ModelResponse
from pydantic import ValidationError

from fanboard_domain.errors import FanboardError
from fanboard_llm.gate import serving
from fanboard_llm.gate.wire import ANSWER, QUESTION, GateFailure


class GateProvider(CustomLLM):
    async def acompletion(self, *args: Any, **call: Any) -> ModelResponse:
        try:
            notes = QUESTION.validate_json(call["messages"][-1]["content"])
        except ValidationError:
            raise GateFailure("It judges notes, and cannot chat.") from None
        try:
            doubts = await serving.doubts_about(notes)
        except FanboardError as error:
            raise GateFailure(error.detail) from None
        message = {"role": "assistant", "content": ANSWER.dump_json(doubts).decode()}
        tokens = sum(each.tokens for each in doubts)
        return ModelResponse(
            model=call["model"],
            choices=[{"index": 0, "finish_reason": "stop", "message": message}],
            usage={"prompt_tokens": tokens, "completion_tokens": 0, "total_tokens": tokens},
        )
