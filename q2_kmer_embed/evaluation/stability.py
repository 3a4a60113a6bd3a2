"""The two experiments of Ding et al. 2015, for any learner.

Stability: how much does the cross-validated accuracy depend on which samples were collected?
Generality: how much does one classifier's F1 depend on which samples it meets later?
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..models.folds import outer_folds
from ..models.weights import groups_per_class
from ..representations.records import FeatureMatrix
from ..support.errors import examples, require
from ..support.progress import progress
from .classifier import Learner, fit_classifier, predict
from .design import DesignColumns, Labels
from .measures import balanced_accuracy, measure

# Two groups of each class to cross-validate on, and two so that the test sets can differ.
_LEAST_GROUPS = 2
_PARTS = 20
_ATTEMPTS = 200


@dataclass(frozen=True)
class Design:
    """`train_share` of the samples form a training set, and `test_share` of the rest a test set."""

    n_repeats: int = 20
    train_share: float = 0.5
    test_share: float = 0.5
    cv: int = 5
    random_state: int = 0


@dataclass(frozen=True, eq=False)
class Assessment:
    """`stability` has a row for each learner and training set, and `generality` one for each
    learner and test set. `sets` says which samples were in which, and `notes` where the folds
    departed from the design.
    """

    labels: Labels
    design: Design
    stability: pd.DataFrame
    generality: pd.DataFrame
    sets: pd.DataFrame
    notes: tuple[str, ...]


def _draw(
    labels: Labels, pool: np.ndarray, share: float, least: int, rng: np.random.RandomState
) -> np.ndarray:
    """A mask of about `share` of the pool: whole groups, stratified by class.

    Each class has at least `least` groups inside the mask, and as many in the rest of the pool.
    """
    rows = np.flatnonzero(pool)
    y, groups = labels.y[rows], labels.groups[rows]
    for _ in range(_ATTEMPTS):
        parts = [rows[part] for _, part in outer_folds(y, groups, _PARTS, rng.randint(2**31))]
        taken = min(max(round(share * len(parts)), least), len(parts) - least)
        drawn = np.zeros_like(pool)
        for part in rng.permutation(len(parts))[:taken]:
            drawn[parts[part]] = True
        spreads = (groups_per_class(labels.y[x], labels.groups[x]) for x in (drawn, pool & ~drawn))
        if all(np.sum(spread >= least) == len(labels.classes) for spread in spreads):
            return drawn
    raise ValueError(
        f"The groups of '{labels.group_column}' cannot be split so that every class is well "
        "represented on both sides. Set train_share nearer to 0.5, or merge rare classes."
    )


def draw_sets(labels: Labels, design: Design) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """Masks of the training sets, and of the test sets, which avoid the first training set."""
    few = np.array(labels.classes)[groups_per_class(labels.y, labels.groups) < 2 * _LEAST_GROUPS]
    unit = "samples" if labels.group_column is None else f"groups of '{labels.group_column}'"
    require(
        not len(few),
        f"These classes of '{labels.column}' have fewer than {2 * _LEAST_GROUPS} {unit}: "
        f"{examples(few)}. The experiments need {_LEAST_GROUPS} to train on and {_LEAST_GROUPS} "
        "to test on. Merge such a class with another, or empty its cells to leave it out.",
    )
    rng = np.random.RandomState(design.random_state)
    everything, repeats = np.ones(len(labels.ids), bool), range(design.n_repeats)
    training = [_draw(labels, everything, design.train_share, _LEAST_GROUPS, rng) for _ in repeats]
    return training, [_draw(labels, ~training[0], design.test_share, 1, rng) for _ in repeats]


def assess(
    learners: Mapping[str, Learner],
    features: FeatureMatrix,
    labels: Labels,
    columns: DesignColumns,
    design: Design,
    transform: str = "clr",
    n_jobs: int = 1,
) -> Assessment:
    """Run both experiments on a labelled matrix, with the same sets and folds for each learner."""
    training, testing = draw_sets(labels, design)
    ids = np.array(labels.ids, object)
    truth = pd.Series(np.array(labels.classes, object)[labels.y], ids)

    def subset(mask: np.ndarray) -> FeatureMatrix:
        return replace(features, ids=tuple(ids[mask]), values=features.values[mask], fit=None)

    stability, generality = [], []
    notes: list[str] = []
    jobs = [(name, number) for name in learners for number in range(design.n_repeats)]
    for name, number in progress(jobs, "Training sets", len(jobs), "set"):
        classifier, _ = fit_classifier(
            learners[name],
            subset(training[number]),
            columns,
            transform,
            design.cv,
            design.random_state,
            n_jobs,
        )
        validated = classifier.validation.predictions
        notes += classifier.validation.notes
        stability.append(
            {
                "learner": name,
                "training set": number + 1,
                "samples": len(validated),
                "balanced accuracy": balanced_accuracy(validated),
                "features used": len(classifier.model.selected),
            }
        )
        if not number:
            predicted = predict(classifier, subset(~training[0])).assign(truth=truth)
            for test_number, mask in enumerate(testing, 1):
                f1 = measure(predicted.loc[ids[mask]]).per_class["f1"]
                row = {"learner": name, "test set": test_number, "samples": mask.sum()}
                generality.append(row | {"F1": f1.mean()} | f1.add_prefix("F1 of ").to_dict())

    sets = {
        f"{kind} set {number}": mask
        for kind, masks in (("training", training), ("test", testing))
        for number, mask in enumerate(masks, 1)
    }
    return Assessment(
        labels,
        design,
        pd.DataFrame(stability),
        pd.DataFrame(generality),
        pd.DataFrame(sets, pd.Index(ids, name="sample-id")),
        tuple(dict.fromkeys(notes)),
    )
