"""A stored model, read back: its reference as a codebook, and on request the model itself."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import pandas as pd

from auditor.data.codebook import Codebook
from auditor.data.columns import Column
from auditor.data.features import FeatureSpec
from auditor.data.readers import for_model, read_table
from auditor.errors import ChangedModelError, UnavailableError
from auditor.method.space import Codes
from auditor.models import Artifact, Decider, Policy, fingerprint, load
from auditor.models.adapters.served import ServedModel
from auditor.models.metered import MeteredDecider
from auditor.store import models
from auditor.store.blobs import unpack_frame
from auditor.store.database import Database
from auditor.store.records import StoredModel
from auditor.store.results import Inputs

# Keeps a row whose inputs are all missing from being skipped as empty.
_ANCHOR = "\0anchor"


@dataclass(frozen=True, eq=False)
class RegisteredModel:
    stored: StoredModel
    artifact: Artifact
    codebook: Codebook
    answers: pd.DataFrame
    """For each reference row in use: its `row` and `decision`, and perhaps its `outcome`, and an
    `adverse_score` or, where no class is adverse, a `focus_score`."""

    @classmethod
    def read(cls, database: Database, stored: StoredModel) -> Self:
        """Runs none of the model's code."""
        with database.reading() as connection:
            content, packed = models.model_blobs(connection, stored, "content", "answers")
            answers = unpack_frame(packed)
            columns = [
                unpack_frame(column).iloc[answers["row"].to_numpy()].reset_index(drop=True)
                for column in models.reference_columns(connection, stored)
            ]
        reference = pd.concat(columns, axis=1)
        if stored.roles.target in reference:
            answers = answers.assign(outcome=reference[stored.roles.target].array)
        codebook = Codebook.of(reference, stored.inputs, stored.features)
        artifact = Artifact(stored.format, content, stored.policy.missing)
        return cls(stored, artifact, codebook, answers)

    @property
    def policy(self) -> Policy:
        return self.stored.policy

    @cached_property
    def features(self) -> list[FeatureSpec]:
        return [domain.description for domain in self.codebook.domains]

    @property
    def inputs(self) -> Sequence[Column]:
        return self.codebook.columns

    @property
    def is_served(self) -> bool:
        return self.artifact.format == "endpoint"

    def decider(self, *, trust: bool) -> MeteredDecider:
        """The model, once it has shown that it still answers as it did when it was added."""
        model = load(self.artifact, trust=trust)
        decider = MeteredDecider(model, self.policy, self.stored.classes, self.inputs)
        if isinstance(model, ServedModel):  # First, so that the fingerprint vouches for them.
            model.use_controls(probe_rows(self.codebook), has_scores=decider.has_scores)
        if not self._has_its_fingerprint(decider):
            raise ChangedModelError(
                f"{self.stored.title} no longer answers as it did when it was added, so its "
                "results would be mixed with another model's; add it as a new version."
            )
        return decider

    def check_still_served(self, decider: Decider) -> None:
        """To be called after a model's answers, and before any of them is kept."""
        if self.is_served and not self._has_its_fingerprint(decider):
            raise self.changed_meanwhile()

    def changed_meanwhile(self) -> UnavailableError:
        return UnavailableError(f"{self.stored.title} changed its answers while it was in use.")

    def _has_its_fingerprint(self, decider: Decider) -> bool:
        return fingerprint(decider, probe_rows(self.codebook)) == self.stored.fingerprint

    def including(self, inputs: pd.DataFrame) -> tuple[Self, Codes]:
        """The model with these rows' values in its codebook, and the rows as codes."""
        codebook, rows = self.codebook.including(inputs)
        return replace(self, codebook=codebook), rows

    def stored_rows(self, inputs: Sequence[Inputs]) -> pd.DataFrame:
        """Audited rows, from what `predictions.inputs` holds of them."""
        exact = [c.model_copy(update={"verbatim": c.kind == "text"}) for c in self.inputs]
        frame = pd.DataFrame(inputs).assign(**{_ANCHOR: 0})
        return read_table(frame, [*exact, Column(name=_ANCHOR)], rest=False).drop(columns=_ANCHOR)

    def for_model(self, frame: pd.DataFrame) -> pd.DataFrame:
        return for_model(frame, self.inputs)


def probe_rows(codebook: Codebook) -> pd.DataFrame:
    return codebook.decode(codebook.reference[:: max(1, len(codebook.reference) // 256)])
