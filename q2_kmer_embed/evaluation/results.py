"""What a stored model keeps of its validation, which is all that its report is drawn from."""

from dataclasses import dataclass, field

import pandas as pd

from ..models.predictions import check_predictions, classes_of
from ..support.errors import require

# The peers, which are other models of the same samples.
CAREFUL_FOREST, LOG_RIDGE, DEFAULT_FOREST = "careful forest", "log ridge", "random forest"
# The controls, which see nothing of the organisms.
DEPTH, READ_LENGTH, MEDIAN = "depth alone", "read length alone", "guessing the median"
DISJOINT = "disjoint features alone"


@dataclass(frozen=True, eq=False)
class Validation:
    """The held-out predictions of a model, and what they are compared with.

    `predictions` has `truth` and `fold` beside the usual columns (see `models/predictions.py`).
    With a `study_column`, each fold is a study and bears its name. `cv` is the number of folds that
    was asked for, `notes` has sentences on how the folds and classes were made, and `left_out` says
    why each other sample took no part.

    `peers` and `controls` have other held-out predictions of the same samples on the same folds.
    `protocol` has each sample's `reads` and, where known, its `read_length`. `covariates`
    has numbers or text for each sample, with missing cells. `transfer` has the accuracy (the AUC,
    or Spearman's correlation for a number) of training on one study (rows) and testing on another
    (columns), with validation within the study on its diagonal. `methods` has sentences that say
    what was fitted, for a paper. `warnings` are the notes that belong on the first screen.
    """

    predictions: pd.DataFrame
    column: str
    group_column: str | None
    cv: int
    random_state: int
    notes: tuple[str, ...]
    left_out: dict[str, str]
    study_column: str | None = None
    peers: dict[str, pd.DataFrame] = field(default_factory=dict)
    controls: dict[str, pd.DataFrame] = field(default_factory=dict)
    protocol: pd.DataFrame | None = None
    covariates: pd.DataFrame | None = None
    transfer: pd.DataFrame | None = None
    methods: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        check_predictions(self.predictions)
        truth = self.predictions["truth"]
        require(
            (truth.isin(self.classes) if self.classes else truth.notna()).all()
            and self.n_folds > 1,
            "Each validated sample needs its true value and its fold.",
        )

    @property
    def classes(self) -> tuple[str, ...]:
        """Empty where a number is predicted."""
        return classes_of(self.predictions)

    @property
    def n_folds(self) -> int:
        return self.predictions["fold"].nunique()
