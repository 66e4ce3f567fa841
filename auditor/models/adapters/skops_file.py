"""skops files, which need trust only where they hold more than plain estimators."""

from auditor.models.adapters.objects import adapt
from auditor.models.adapters.pickled import same_scikit_learn
from auditor.models.artifact import Artifact
from auditor.models.base import Model, need

SAFE_TYPES = {"numpy.dtype", "sklearn.compose._column_transformer._RemainderColsList"}
"""Beyond skops's own list. Not trees: scikit-learn follows their node indices unchecked."""


def load(artifact: Artifact) -> Model:
    skops = need("skops.io", "skops")
    types = skops.get_untrusted_types(data=artifact.content)
    if unsafe := sorted(set(types) - SAFE_TYPES):
        artifact.require_trust(f"holds types that skops cannot check ({', '.join(unsafe[:3])})")
    with same_scikit_learn():
        return adapt(skops.loads(artifact.content, trusted=types))
