"""How much a learner's accuracy depends on the samples at hand."""

from dataclasses import replace

import rachis
from rachis.plugin import Bool, Choices, Float, Int, Range, Str

from ...models.dectico.records import DecticoSettings
from ...representations.records import FeatureMatrix
from ...support.errors import require
from ..fields import FEATURES, N_JOBS, RANDOM_STATE
from ..labels import CV, LABELS, TRANSFORM, label_columns
from ..registry import Field, visualizer
from .dectico import SETTINGS

_SHARE = Float % Range(0, 1, inclusive_start=False)


@visualizer(
    "Assess a learner's stability and generality",
    "The two experiments of the DectICO paper. Stability is the spread of the cross-validated "
    "accuracy over random training sets. Generality is the spread of one classifier's F1 over "
    "random test sets from the other samples. All sets are stratified and keep groups whole.",
    inputs={"features": FEATURES},
    parameters={
        **LABELS,
        "learner": Field(
            Str % Choices("dectico", "lasso"),
            "The learner to assess. Runs with the same labels and random_state use the same sets, "
            "so two learners, or two kinds of features, can be compared.",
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
        "random_state": RANDOM_STATE,
        "n_jobs": N_JOBS,
    },
    cite=["ding2015"],
)
def assess_stability(
    output_dir: str,
    features: FeatureMatrix,
    metadata: rachis.MetadataColumn,
    groups: rachis.MetadataColumn = None,
    learner: str = "dectico",
    compare_dynamic: bool = False,
    n_repeats: int = 20,
    train_share: float = 0.5,
    test_share: float = 0.5,
    cv: int = 5,
    transform: str = "clr",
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
) -> None:
    from ...evaluation.classifier import Learner, labelled
    from ...evaluation.dectico import require_feasible
    from ...evaluation.stability import Design, assess
    from ...models.dectico.estimator import Dectico
    from ...models.lasso.estimator import Lasso
    from ...reports.stability import write_stability_page

    settings = DecticoSettings(
        tuple(ladder or ()), dynamic, rung_selection, kernel, n_components, cost
    )
    columns = label_columns(metadata, groups, missing_samples, keep_spellings)
    features, labels = labelled(features, columns)
    learners: dict[str, Learner]
    if learner == "lasso":
        require(
            settings == DecticoSettings() and not compare_dynamic,
            f"The parameters compare_dynamic, {', '.join(SETTINGS)} belong to DectICO. "
            "Leave them out, or set learner to 'dectico'.",
        )
        learners = {"Lasso": Lasso(random_state)}
    else:
        shape = round(train_share * len(labels.ids)), len(features.names)
        require_feasible(shape, settings, cv, n_jobs)
        learners = {
            name: Dectico(replace(settings, dynamic=variant), random_state)
            for name, variant in {"Dynamic DectICO": True, "Non-dynamic DectICO": False}.items()
            if compare_dynamic or variant == dynamic
        }
    design = Design(n_repeats, train_share, test_share, cv, random_state)
    assessment = assess(learners, features, labels, columns, design, transform, n_jobs)
    write_stability_page(output_dir, assessment)
