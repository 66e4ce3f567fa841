"""A firm's name, logo, contact text and templates."""

import base64
import mimetypes
import os
from pathlib import Path

from pydantic import BaseModel

from auditor.errors import UsageError
from auditor.files import PathLike, with_home
from auditor.validation import read_toml, validated


class Letterhead(BaseModel, frozen=True, extra="forbid"):
    name: str | None = None
    contact: str | None = None
    """How a person can contest a decision."""
    logo: Path | None = None
    templates: Path | None = None
    """A folder whose templates take the place of those with the same names."""

    @property
    def logo_uri(self) -> str | None:
        if self.logo is None:
            return None
        kind, _ = mimetypes.guess_type(self.logo)
        return f"data:{kind};base64,{base64.b64encode(self.logo.read_bytes()).decode()}"


def read_letterhead(path: PathLike | None) -> Letterhead:
    """From a TOML file, by default `AUDITOR_FIRM`. Its paths start from its own folder."""
    path = path or os.environ.get("AUDITOR_FIRM")
    if not path:
        return Letterhead()
    file = with_home(path)
    given = validated(Letterhead, read_toml(file), str(file))
    logo = given.logo and file.parent / with_home(given.logo)
    templates = given.templates and file.parent.resolve() / with_home(given.templates)
    if logo and not (logo.is_file() and logo.suffix.lower() in (".png", ".jpg", ".jpeg", ".svg")):
        raise UsageError(f"The logo {logo} must be an existing PNG, JPEG or SVG file.")
    if templates and not templates.is_dir():
        raise UsageError(f"The folder of templates {templates} does not exist.")
    return given.model_copy(update={"logo": logo, "templates": templates})
