"""Options that commands share."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal, TypeVar, get_args, get_origin

import click
from pydantic import BaseModel
from pydantic.fields import FieldInfo

from auditor.notation import Notation

if TYPE_CHECKING:
    from auditor.data.readers import Table

Command = TypeVar("Command", bound=Callable[..., Any])
NUMBER = click.IntRange(0, 2**63 - 1)


def _given_before_the_command(ctx: click.Context, _: click.Parameter, value: str | None) -> Any:
    return value or ctx.find_root().params.get("db")


db = click.option(
    "--db",
    metavar="URL",
    callback=_given_before_the_command,
    help="SQLite file or database URL.  [default: AUDITOR_DB, or auditor.db]",
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
trust = click.option("--trust", is_flag=True, help="Let the model run its code on this machine.")
run = click.option("--run", type=NUMBER, help="The run.  [default: the latest]")
row = click.option("--row", type=NUMBER, help="The row number, where records share an id.")
target = click.option("--target", metavar="COL", help="Column of labels.")
record_id = click.option(
    "--id", metavar="COL", help="Column of record ids.  [default: row numbers]"
)
subject = click.option("--subject", metavar="COL", help="Column that names the person concerned.")
person = click.option("--subject", metavar="S", help="The person, as the subject column has them.")
person_by_record = click.option(
    "--record", metavar="ID", help="The person, where there is no such column."
)
features = click.option("--features", metavar="FILE.toml", help="Labels, wording and limits.")
firm = click.option("--firm", metavar="FILE.toml", help="Name, logo, contact text and templates.")
query = click.option("--query", metavar="SQL", help="Read the table by this query; TABLE is a URL.")


def table_from(source: str, sql: str | None) -> "Table":
    from auditor.data.readers import Query

    return Query(source, sql) if sql else source


def fields_of(shape: type[BaseModel]) -> Callable[[Command], Command]:
    """An option for each field. One that is not given stays None or empty."""

    def decorate(command: Command) -> Command:
        for name, field in reversed(shape.model_fields.items()):
            command = _option_for(name.replace("_", "-"), field)(command)
        return command

    return decorate


def _option_for(name: str, field: FieldInfo) -> Callable[[Command], Command]:
    if field.annotation is bool:
        flags = f"--{name}/--no-{name}" if field.default else f"--{name}"
        return click.option(flags, is_flag=True, default=None, help=field.description)
    parts = field.annotation, *get_args(field.annotation)
    kind: Any = next((each for each in (int, float) if each in parts), str)
    if choices := next((each for each in parts if get_origin(each) is Literal), None):
        kind = click.Choice(get_args(choices))
    default = "" if field.default in (None, ()) else f"  [default: {field.default}]"
    repeats = get_origin(field.annotation) is tuple
    return click.option(
        f"--{name}", type=kind, multiple=repeats, help=f"{field.description}{default}"
    )


def notation(command: Command) -> Command:
    return fields_of(Notation)(command)


def given(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value not in (None, ())}
