"""Invisible marks that keep users' names legible inside our sentences and tables."""

import re
from collections.abc import Sequence
from itertools import starmap
from typing import NamedTuple

from jinja2 import pass_context
from jinja2.runtime import Context
from more_itertools import chunked

from auditor import wording

_LEFT_TO_RIGHT = "\u200e"
_LETTER = "[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]"
_PHRASE = re.compile(f"{_LETTER}(?:[^A-Za-z{_LEFT_TO_RIGHT}]*{_LETTER})?")

# A tag, or a whole element that holds no prose; or else a word too long for a narrow column.
_MARKUP_OR_LONG_WORD = re.compile(
    r"<(head|style|svg|select|code)\b.*?</\1>|<[^>]*>|(?P<word>[\w./-]{20,})", re.DOTALL
)
_JOINT = re.compile(r"(?<=[_./-])(?=[^\W_])(?<!\d\.)|(?<=[a-z])(?=[A-Z])")
_COMMAND = re.compile(r" ([A-Z][^.:]*): (auditor history .*? --format csv)(?: · )?")


class Passage(NamedTuple):
    said: str
    purpose: str = ""
    command: str = ""


def with_commands(evidence: str) -> list[Passage]:
    """A finding's evidence, cut after each command that lists its records."""
    *pieces, rest = _COMMAND.split(evidence)
    return [*starmap(Passage, chunked(pieces, 3)), *([Passage(rest)] if rest else [])]


def with_breaks(html: str) -> str:
    """Lets long names wrap at their joints, as in debt_to_income or DebtToIncome."""
    return _MARKUP_OR_LONG_WORD.sub(
        lambda found: _JOINT.sub("<wbr>", found[0]) if found["word"] else found[0], html
    )


def fenced(text: str) -> str:
    """Unfenced, Arabic and Hebrew turn "name: value" and "first, second" the other way round."""
    return _PHRASE.sub(f"{_LEFT_TO_RIGHT}\\g<0>{_LEFT_TO_RIGHT}", text)


def listed(items: Sequence[str], most: int = 12) -> str:
    return wording.listed([fenced(item) for item in items], most)


@pass_context
def fence_printed(context: Context, value: object) -> object:
    """The viewer's own pages are left alone, since what their forms hold is sent back."""
    text = isinstance(value, str) and not hasattr(value, "__html__")
    return fenced(str(value)) if text and not str(context.name).startswith("web/") else value
