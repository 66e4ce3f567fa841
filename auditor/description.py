"""What a firm says of a model in the feature file. None of it changes a result."""

from typing import Annotated

from pydantic import BaseModel, StringConstraints

Words = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class Description(BaseModel, frozen=True, extra="forbid"):
    purpose: Words | None = None
    owner: Words | None = None
    classes: dict[str, Words] = {}
    """The words for each class, by the model's own name for it."""
