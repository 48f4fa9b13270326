"""What the gate is asked and answers, as the JSON text of one message each way."""

from typing import Annotated

from pydantic import BaseModel, Field, TypeAdapter

from fanboard_domain.board.reasons import Reason
from fanboard_domain.board.verdicts import Candidate


class Doubts(BaseModel):
    """The chance of each fault that the note could have, and how many tokens were read."""

    chances: dict[Reason, Annotated[float, Field(ge=0, le=1)]] = Field(min_length=1)
    unshown: list[str] = Field(default=[], description="The words that the source supports least.")
    tokens: int


class GateFailure(Exception):
    """Why the gate gave no answer. It never quotes a note, so it is safe to show."""


QUESTION = TypeAdapter(list[Candidate])
ANSWER = TypeAdapter(list[Doubts])
