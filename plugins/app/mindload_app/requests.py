"""What a page may ask of the server."""

from __future__ import annotations

from typing import Annotated, Literal, TypeAlias

from pydantic import BaseModel, Field, FiniteFloat, NonNegativeInt, TypeAdapter

from .sources import Choice
from .task import Level

LONGEST_MARK = 200


class Plain(BaseModel):
    do: Literal["search", "disconnect", "fit", "begin", "pause", "more", "portable", "watch", "stop", "next"]


class Ping(BaseModel):
    do: Literal["ping"]
    sent: FiniteFloat  # on the page's own clock


class Connect(BaseModel):
    do: Literal["connect"]
    choice: Choice


class Enrol(BaseModel):
    """Begin a participant's sitting or, with `resume`, go on with their last."""

    do: Literal["enrol"]
    code: str
    path: Literal["calibrate", "resume", "watch"]


class Practise(BaseModel):
    do: Literal["practise"]
    level: Level


class Trial(BaseModel):
    """A letter has been drawn or, with `match`, answered."""

    do: Literal["trial"]
    block: FiniteFloat  # its start, which tells it from others
    trial: NonNegativeInt
    time: FiniteFloat
    match: bool | None = None


class Rate(BaseModel):
    do: Literal["rate"]
    rating: int = Field(ge=1, le=9)


class Mark(BaseModel):
    do: Literal["mark"]
    text: str = Field(max_length=LONGEST_MARK)
    time: FiniteFloat


class Simulate(BaseModel):
    do: Literal["simulate"]
    level: Level


Request: TypeAlias = Plain | Ping | Connect | Enrol | Practise | Trial | Rate | Mark | Simulate
REQUESTS = TypeAdapter[Request](Annotated[Request, Field(discriminator="do")])
