"""model add, model list and features init."""

from typing import Any

import click

import auditor
from auditor.cli import options
from auditor.cli.printing import (
    print_frame,
    say,
)
from auditor.wording import counted, listed


@click.group()
def model() -> None:
    """Add, describe and list models."""


@model.command()
@click.argument("name")
@click.argument("model")
@click.option("--reference", metavar="TABLE", required=True, help="Training data, or real inputs.")
@options.query("reference")
@options.notation
@click.option("--version", help="A name for this version.  [default: 1, 2, ...]")
@options.target_and_id
@options.subject
@click.option(
    "--columns",
    metavar="A,B,C|reference",
    help="The inputs, in order, of a model that takes them by position.",
)
@click.option(
    "--missing",
    metavar="NUMBER|none",
    help="What an XGBoost file or Booster was trained to take for a missing value.",
)
@click.option("--positive", metavar="CLASS", help="The class that the threshold is for.")
@click.option("--threshold", type=float, help="Decide --positive from this score up.")
@click.option("--adverse", metavar="CLASS", help="The decision that goes against a person.")
@click.option("--worst-to-best", metavar="A,B,C", help="Every class, as a person would rank them.")
@options.features
@click.option("--allow-chance", is_flag=True, help="Add it even if it does not predict --target.")
@options.trust
@options.db
def add(**arguments: Any) -> None:
    """Try a model on its reference, and store both.

    MODEL is a file, an MLflow folder, module:name, or the URL of a served model.

    \b
    auditor model add credit model.joblib --reference train.csv --target risk --trust
    """
    from auditor.data.dependence import say_dependence

    added = auditor.add_model(**arguments)
    counts = zip(added.profile.decisions, added.classes, strict=False)
    decided = ", ".join(f"“{added.say_class(name)}” for {count:,}" for count, name in counts)
    features = counted(len(added.features), "feature")
    say(f"{added.title} is stored, with {features}. On its reference it decides {decided}.")
    for sentence in say_dependence(added.features):
        say(sentence)


@model.command()
@click.argument("model")
@click.argument("features")
@options.db
def describe(**arguments: Any) -> None:
    """Give a stored model the [classes] and [model] of a feature file.

    \b
    auditor model describe credit@1 features.toml
    """
    described = auditor.describe_model(**arguments)
    decisions = listed([described.say_class(name) for name in described.classes])
    say(f"{described.title} is described. Its decisions read: {decisions}.")


@model.command("list")
@options.as_json
@options.db
def list_(as_json: bool, db: str | None) -> None:
    """List every stored version of every model."""
    found = auditor.list_models(db=db)
    if as_json or len(found):
        print_frame(found, as_json, "added_at")


@click.group()
def features() -> None:
    """Describe features in a reviewer's words."""


@features.command()
@click.argument("table")
@options.query("table")
@options.notation
@click.option("-o", "--output", default="features.toml", show_default=True, help="Where to write.")
@click.option("--model", help="Describe only the columns that this model takes.")
@options.target_and_id
@options.subject
@click.option("--adverse", metavar="OUTCOME", help="Propose each number's worse side from it.")
@options.trust
def init(**arguments: Any) -> None:
    """Write a first feature file, to edit and give to `model add`.

    \b
    auditor features init train.csv --target risk --adverse bad --id application_id
    """
    say(str(auditor.init_features(**arguments)))


COMMANDS = (model, features)
