"""db upgrade and db copy."""

import click

import auditor
from auditor.cli import options
from auditor.cli.evidence import print_verification
from auditor.cli.printing import (
    say,
)


@click.group("db")
def database() -> None:
    """Look after the database."""


@database.command()
@options.db
def upgrade(db: str | None) -> None:
    """Bring the database up to this package's format, backing up a SQLite file first."""
    say(auditor.upgrade_database(db=db))


@database.command()
@click.argument("target", metavar="TARGET")
@options.db
def copy(target: str, db: str | None) -> None:
    """Copy everything into an empty database, and verify the copy.

    \b
    auditor db copy postgresql://auditor@db.internal/audits
    auditor db copy archive.db --db postgresql://auditor@db.internal/audits
    """
    made = auditor.copy_database(target, db=db)
    say(f"Copied {made.rows:,} rows to {made.target}.")
    print_verification(made.verification)


COMMANDS = (database,)
