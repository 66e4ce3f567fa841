"""The command line: parse, call the API, print.

The API is reached through the lazy `auditor` package, so that `--help` imports none of it.
"""

import errno
import logging
import sys
from contextlib import suppress
from typing import Any

import click

from auditor.cli import (
    audit,
    compare,
    evidence,
    explain,
    history,
    logs,
    model,
    report,
    retention,
    schedule,
)
from auditor.errors import RESUMES, AuditorError, ExitStatus

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)

log = logging.getLogger(__name__)


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except AuditorError as error:
            log.error("Error: %s", error)
            ctx.exit(error.exit_status)
        except KeyboardInterrupt:
            log.warning("Interrupted. %s", RESUMES)
            ctx.exit(ExitStatus.INCOMPLETE)
        except MemoryError:
            log.error("Error: Out of memory. With more, the same command does what is missing.")
            ctx.exit(ExitStatus.INCOMPLETE)
        except BrokenPipeError:
            _drop_output()
            ctx.exit(ExitStatus.OUTPUT_CLOSED)
        except (click.ClickException, click.Abort, click.exceptions.Exit):
            raise
        except Exception as error:
            if isinstance(error, OSError) and error.errno in _NO_ROOM:
                log.error("Error: %s.", error.strerror)
                _drop_output()
                ctx.exit(ExitStatus.BAD_INPUT)
            if not logs.are_json():
                raise
            log.exception("Internal error.")
            ctx.exit(ExitStatus.INTERNAL_ERROR)


def _drop_output() -> None:
    """Or Python would try again on its way out, and complain."""
    with suppress(OSError):
        sys.stdout.close()


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="auditor")
@click.option("--db", metavar="URL", help="The database, for whichever command follows.")
@click.option(
    "--log-format",
    type=click.Choice(["text", "json"]),
    default="text",
    envvar="AUDITOR_LOG_FORMAT",
    help="Of the logs on standard error.  [default: AUDITOR_LOG_FORMAT, or text]",
)
def main(db: str | None, log_format: str) -> None:
    """Check whether the explanations of a classifier's decisions are true.

    \b
    Exit status: 0 done; 1 internal error; 2 bad usage or input;
    3 done, and a check found something; 4 incomplete.
    """
    logs.configure(log_format)


for _module in (audit, compare, evidence, explain, history, model, report, retention, schedule):
    for _command in _module.COMMANDS:
        main.add_command(_command)
