"""The demo, run once for all the tests that read what it leaves."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

from click.testing import CliRunner

from auditor.cli import main


@dataclass(frozen=True)
class RanDemo:
    folder: Path
    printed: str

    @property
    def db(self):
        return self.folder / "auditor.db"


@cache
def ran_demo(temporary):
    """Shared, so no test may change it."""
    folder = temporary / "the demo"
    result = CliRunner().invoke(main, ["demo", str(folder)], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return RanDemo(folder, result.stdout)
