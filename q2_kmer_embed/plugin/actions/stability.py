"""How much a learner's accuracy depends on the samples at hand."""

from dataclasses import replace
from typing import TYPE_CHECKING

import biom
import rachis
from rachis.plugin import Bool, Choices, Float, Int, Range, Str
from scipy import sparse

from ...atlas.records import Atlas
from ...models.dectico.records import DecticoSettings
from ...models.settings import Settings
from ...representations.records import FeatureMatrix
from ...sequences.source import SequenceSource
from ...support.errors import require
from ...support.threads import thread_count
from ..atlas_field import ATLAS
from ..fields import FEATURES, N_JOBS, POSITIVE, RANDOM_STATE, SAMPLES
from ..labels import CV, DEFAULT_TRANSFORM, LABELS, MIN_READS, TRANSFORM, label_columns
from ..registry import Field, visualizer
from .dectico import SETTINGS

if TYPE_CHECKING:
    from ...sequences.samples import Samples

_SHARE = Float % Range(0, 1, inclusive_start=False)
_VARIANTS = {"Dynamic DectICO": True, "Non-dynamic DectICO": False}


@visualizer(
    "Assess a learner's stability and generality",
    "The two experiments of the DectICO paper. Stability is the spread of the cross-validated "
    "accuracy over random training sets. Generality is the spread of one classifier's F1 over "
    "random test sets from the other samples. All sets are stratified and keep groups whole. "
    "For the lasso and DectICO, the page also shows how the selected features change.",
    inputs={
        "features": Field(
            FEATURES.type,
            f"{FEATURES.help} For the learner 'samples', the feature table of `sequences`; leave "
            "it out with reads.",
        ),
        "sequences": Field(
            SAMPLES["sequences"].type,
            "For the learner 'samples': demultiplexed reads, or the sequences of `features`.",
        ),
        "atlas": Field(ATLAS.type, "For the learner 'samples', as in `classify-samples`."),
    },
    parameters={
        **LABELS,
        "metadata": Field(LABELS["metadata"].type, f"Required. {LABELS['metadata'].help}"),
        "learner": Field(
            Str % Choices("dectico", "lasso", "samples"),
            "The learner of `classify-dectico`, `classify-lasso` or `classify-samples`. Runs with "
            "the same samples, labels and random_state use the same sets, so two learners, or two "
            "kinds of features, can be compared.",
        ),
        "compare_dynamic": Field(
            Bool,
            "Show DectICO with dynamic and with non-dynamic selection side by side, on the same "
            "sets. It takes twice as long.",
        ),
        "n_repeats": Field(
            Int % Range(2, None),
            "The number of training sets, and of test sets. Lower it for a quick look.",
        ),
        "train_share": Field(
            _SHARE,
            "Roughly the share of the samples in a training set. Raise it for a small study; the "
            "sets then overlap more, which narrows their spread.",
        ),
        "test_share": Field(
            _SHARE,
            "Roughly the share of the remaining samples in a test set. Lower it to see what a "
            "smaller cohort might give.",
        ),
        "cv": CV,
        "transform": TRANSFORM,
        **SETTINGS,
        "max_features": Field(POSITIVE, "For the lasso: the most features in the model."),
        "min_reads": MIN_READS,
        "max_reads": Field(POSITIVE, "For the learner 'samples', as in `classify-samples`."),
        "random_state": RANDOM_STATE,
        "n_jobs": N_JOBS,
    },
    cite=["ding2015"],
)
def assess_stability(
    output_dir: str,
    features: FeatureMatrix = None,
    # It is required, and has a default only because it follows an optional input.
    metadata: rachis.MetadataColumn = None,
    groups: rachis.MetadataColumn = None,
    learner: str = "dectico",
    compare_dynamic: bool = False,
    n_repeats: int = 20,
    train_share: float = 0.5,
    test_share: float = 0.5,
    cv: int = 5,
    transform: str = DEFAULT_TRANSFORM,
    ladder: list[int] | None = None,
    dynamic: bool = True,
    rung_selection: str = "inner",
    kernel: str = "linear",
    n_components: int = 10,
    cost: float = 1.0,
    missing_samples: str = "error",
    keep_spellings: bool = False,
    random_state: int = 0,
    n_jobs: int = 1,
    sequences: SequenceSource = None,
    atlas: Atlas = None,
    min_reads: int | None = None,
    max_reads: int | None = None,
    max_features: int | None = None,
) -> None:
    from ...evaluation.classifier import FeatureLearner, labelled, require_room
    from ...evaluation.dectico import require_feasible
    from ...evaluation.samples import SampleLearner, labelled_table
    from ...evaluation.stability import Plan, assess
    from ...evaluation.validation import Learner
    from ...models.dectico.estimator import DectICO
    from ...models.lasso.estimator import Lasso
    from ...reports.stability import write_stability_page

    require(metadata is not None, "Pass the class of each sample as `metadata`.")
    settings = DecticoSettings(
        tuple(ladder or ()), dynamic, rung_selection, kernel, n_components, cost
    )
    require(
        learner == "dectico" or (settings == DecticoSettings() and not compare_dynamic),
        f"The parameters compare_dynamic, {', '.join(SETTINGS)} belong to DectICO. "
        "Leave them out, or set learner to 'dectico'.",
    )
    require(
        learner == "lasso" or max_features is None,
        "max_features belongs to the lasso. Leave it out, or set learner to 'lasso'.",
    )
    require(
        learner == "samples" or all(x is None for x in (sequences, atlas, max_reads)),
        "sequences, atlas and max_reads belong to the sample classifier. Leave them "
        "out, or set learner to 'samples'.",
    )
    columns = label_columns(metadata, groups, missing_samples, keep_spellings)
    learners: dict[str, Learner]
    if learner == "samples":
        require(
            transform == DEFAULT_TRANSFORM,
            "The sample classifier scales the counts itself. Leave transform out.",
        )
        samples = _open_samples(sequences, features, random_state)
        table, design = labelled_table(samples, columns, min_reads, Settings(), n_jobs, max_reads)
        classifier = SampleLearner(table, Settings(), min_reads, max_reads, atlas, random_state)
        classifier.require_room(len(design.ids), min(thread_count(n_jobs), cv + 1))
        learners = {"Sample classifier": classifier}
    elif features is None:
        raise ValueError(f"The learner '{learner}' needs `features`.")
    else:
        design = labelled(features, columns, min_reads)
        shape = round(train_share * len(design.ids)), len(features.names)
        if learner == "lasso":
            require_room(*shape, cv, n_jobs)
            lasso = Lasso(random_state, max_features=max_features)
            learners = {"Lasso": FeatureLearner(lasso, features, transform)}
        else:
            require_feasible(shape, settings, cv, n_jobs)
            learners = {
                name: FeatureLearner(
                    DectICO(**vars(replace(settings, dynamic=variant)), random_state=random_state),
                    features,
                    transform,
                )
                for name, variant in _VARIANTS.items()
                if compare_dynamic or variant == dynamic
            }
    plan = Plan(n_repeats, train_share, test_share, cv, random_state)
    write_stability_page(output_dir, assess(learners, design, plan, n_jobs))


def _open_samples(
    sequences: SequenceSource | None, features: FeatureMatrix | None, random_state: int
) -> "Samples":
    """The samples that `classify-samples` would get, with `features` as its table."""
    from ..inputs import open_samples

    if (
        sequences is None
        or (sequences.features is None) != (features is None)
        or (features is not None and features.origin is not None)
    ):
        raise ValueError(
            "The sample classifier learns from sequences. Pass a feature table as `features` and "
            "its sequences as `sequences`, or demultiplexed reads alone as `sequences`."
        )
    table = None
    if features is not None:
        # The empty samples come back, so that they are accounted for as in that action.
        ids, counts = [*features.ids, *features.dropped], sparse.csr_matrix(features.values)
        counts.resize(len(ids), len(features.names))
        table = biom.Table(counts.T, features.names, ids)
    return open_samples(sequences, table, random_state=random_state)
