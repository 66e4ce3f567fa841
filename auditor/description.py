"""What a firm says of a model in the feature file. None of it changes a result."""

import re
from typing import Annotated

from pydantic import BaseModel, StringConstraints

Words = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]

_CODE = re.compile(r"(class)?[\W\d_]*|[a-z]\d*|true|false|yes|no", re.IGNORECASE)


class Description(BaseModel, frozen=True, extra="forbid"):
    purpose: Words | None = None
    owner: Words | None = None
    classes: dict[str, Words] = {}
    """The words for each class, by the model's own name for it."""

    def lacks_words(self, name: str) -> bool:
        """Whether a class would read as a code, such as 1, True or Y."""
        return name not in self.classes and bool(_CODE.fullmatch(name))
