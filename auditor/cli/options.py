"""Options that commands share."""

from collections.abc import Callable
from functools import reduce, wraps
from typing import Any, Literal, get_args, get_origin

import click
from pydantic import BaseModel
from pydantic.fields import FieldInfo

import auditor
from auditor.notation import Notation

Command = Callable[..., Any]
Decorator = Callable[[Command], Command]
NUMBER = click.IntRange(0, 2**63 - 1)


def together(*decorators: Decorator) -> Decorator:
    """As if they were written one above another."""
    return lambda command: reduce(lambda inner, outer: outer(inner), reversed(decorators), command)


def _given_before_the_command(ctx: click.Context, _: click.Parameter, value: str | None) -> Any:
    return value or ctx.find_root().params.get("db")


model = click.argument("model", metavar="NAME[@VERSION]")
record = click.argument("record", metavar="ID")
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
target_and_id = together(
    click.option("--target", metavar="COL", help="Column of labels."),
    click.option("--id", metavar="COL", help="Column of record ids.  [default: row numbers]"),
)
subject = click.option("--subject", metavar="COL", help="Column that names the person concerned.")
person = together(
    click.option("--subject", metavar="S", help="The person, as the subject column has them."),
    click.option("--record", metavar="ID", help="The person, where there is no such column."),
)
features = click.option("--features", metavar="FILE.toml", help="Labels, wording and limits.")
firm = click.option("--firm", metavar="FILE.toml", help="Name, logo, contact text and templates.")


def output(help: str) -> Decorator:
    return click.option("-o", "--output", metavar="FILE", required=True, help=help)


def query(table: str) -> Decorator:
    """`--query`, with which the command gets a `Query` as its parameter `table`."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def with_query(query: str | None, **arguments: Any) -> Any:
            if query and not arguments[table]:
                raise click.UsageError("--query needs TABLE, the URL of its database.")
            if query:
                arguments[table] = auditor.Query(arguments[table], query)
            return command(**arguments)

        return with_query

    help = "Read the table by this query; TABLE is a URL."
    return together(click.option("--query", metavar="SQL", help=help), decorate)


def fields_of(shape: type[BaseModel], *names: str) -> Decorator:
    """An option for each field, or for those named. One that is not given stays None or empty."""
    fields = shape.model_fields
    return together(*(_option_for(n.replace("_", "-"), fields[n]) for n in names or fields))


def _option_for(name: str, field: FieldInfo) -> Decorator:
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


notation = fields_of(Notation)


def given(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value not in (None, ())}
