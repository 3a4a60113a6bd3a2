"""The two experiments of Ding et al. 2015, for any learner.

Stability: how much does the cross-validated accuracy depend on which samples were collected?
Generality: how much does one classifier's F1 depend on which samples it meets later?
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from ..models.folds import outer_folds
from ..models.predictions import assigned
from ..models.weights import groups_per_class
from ..support.errors import examples, require
from ..support.progress import progress
from .classifier import Fitted
from .design import Design
from .measures import balanced_accuracy, measure
from .permutation import p_value
from .validation import Learner, validate

# Two groups of each class to cross-validate on, and two so that the test sets can differ.
_LEAST_GROUPS = 2
# A set is a choice among this many stratified parts, so its share is met to within a twentieth.
_PARTS = 20
_ATTEMPTS = 200


@dataclass(frozen=True)
class Plan:
    """`train_share` of the samples form a training set, and `test_share` of the rest a test set."""

    n_repeats: int = 20
    train_share: float = 0.5
    test_share: float = 0.5
    cv: int = 5
    random_state: int = 0


@dataclass(frozen=True)
class Selection:
    """The features that a model uses, and the number that it chose them from."""

    names: frozenset[str]
    offered: int


@dataclass(frozen=True, eq=False)
class Assessment:
    """`stability` has a row for each learner and training set, and `generality` one for each
    learner and test set. `selections` has each training set's features, for the learners that
    select any. `sets` says which samples were in which, and `notes` where the folds departed from
    the plan.
    """

    design: Design
    plan: Plan
    stability: pd.DataFrame
    generality: pd.DataFrame
    selections: dict[str, list[Selection]]
    sets: pd.DataFrame
    notes: tuple[str, ...]


def _draw(
    design: Design, pool: np.ndarray, share: float, least: int, rng: np.random.Generator
) -> np.ndarray:
    """A mask of about `share` of the pool: whole groups, stratified by class.

    Each class has at least `least` groups inside the mask, and as many in the rest of the pool.
    """
    y, groups, rows = design.target.y, design.target.groups, np.flatnonzero(pool)
    for _ in range(_ATTEMPTS):
        folds = outer_folds(y[rows], groups[rows], _PARTS, int(rng.integers(2**31)))
        taken = min(max(round(share * len(folds)), least), len(folds) - least)
        drawn = np.zeros_like(pool)
        for fold in rng.permutation(len(folds))[:taken]:
            drawn[rows[folds[fold][1]]] = True
        sides = (groups_per_class(y[side], groups[side]) for side in (drawn, pool & ~drawn))
        if all(np.sum(n_groups >= least) == len(design.classes) for n_groups in sides):
            return drawn
    raise ValueError(
        f"The groups of '{design.group_column}' cannot be split so that every class is well "
        "represented on both sides. Set train_share nearer to 0.5, or merge rare classes."
    )


def draw_sets(design: Design, plan: Plan) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """Masks of the training sets, and of the test sets, which avoid the first training set."""
    n_groups = groups_per_class(design.target.y, design.target.groups)
    few = np.array(design.classes)[n_groups < 2 * _LEAST_GROUPS]
    unit = "samples" if design.group_column is None else f"groups of '{design.group_column}'"
    require(
        not len(few),
        f"These classes of '{design.column}' have fewer than {2 * _LEAST_GROUPS} {unit}: "
        f"{examples(few)}. The experiments need {_LEAST_GROUPS} to train on and {_LEAST_GROUPS} "
        "to test on. Merge such a class with another, or empty its cells to leave it out.",
    )
    rng = np.random.default_rng(plan.random_state)
    everything, repeats = np.ones(len(design.ids), bool), range(plan.n_repeats)
    training = [_draw(design, everything, plan.train_share, _LEAST_GROUPS, rng) for _ in repeats]
    return training, [_draw(design, ~training[0], plan.test_share, 1, rng) for _ in repeats]


def overlap(selections: Sequence[Selection]) -> tuple[float, float]:
    """The mean Jaccard index of two selections, and about what random ones of their sizes have.

    Two empty selections have no index; if all are empty, both numbers are NaN.
    """
    found, by_chance = [], []
    for first, second in combinations(selections, 2):
        if either := len(first.names | second.names):
            sizes = len(first.names), len(second.names)
            expected = sizes[0] * sizes[1] / max(first.offered, second.offered)
            found.append(len(first.names & second.names) / either)
            by_chance.append(expected / (sum(sizes) - expected))
    return (float(np.mean(found)), float(np.mean(by_chance))) if found else (np.nan, np.nan)


def _part(design: Design, mask: np.ndarray) -> Design:
    return replace(design.subset(np.flatnonzero(mask)), rows=design.rows[mask])


def _test_scores(
    learner: Learner, model: Any, unseen: Design, test_sets: pd.DataFrame
) -> list[dict[str, Any]]:
    predicted = learner.predict(model, unseen.rows).assign(truth=unseen.target.values)
    scores = []
    for number, (_, members) in enumerate(test_sets.items(), 1):
        table = predicted.loc[members.index[members]]
        f1 = measure(table).per_class["f1"]
        row = {"test set": number, **_counts(table), "F1": f1.mean()}
        scores.append(row | f1.add_prefix("F1 of ").to_dict())
    return scores


def _counts(table: pd.DataFrame) -> dict[str, Any]:
    reasons = table.loc[~assigned(table), "reason"]
    why = "; ".join(sorted(set(reasons)))
    return {"samples": len(table), "unassigned": len(reasons), "why unassigned": why}


def _named_sets(design: Design, masks: list[np.ndarray], kind: str) -> pd.DataFrame:
    columns = {f"{kind} set {number}": mask for number, mask in enumerate(masks, 1)}
    return pd.DataFrame(columns, pd.Index(design.ids, name="sample-id"))


def assess(
    learners: Mapping[str, Learner], design: Design, plan: Plan, n_jobs: int = 1
) -> Assessment:
    """Run both experiments, with the same sets and folds for each learner."""
    training, testing = draw_sets(design, plan)
    test_sets, unseen = _named_sets(design, testing, "test"), _part(design, ~training[0])
    stability, generality = [], []
    selections: dict[str, list[Selection]] = {}
    notes: list[str] = []
    jobs = [(name, number) for name in learners for number in range(1, plan.n_repeats + 1)]
    for name, number in progress(jobs, "Training sets", len(jobs), "set"):
        own = _part(design, training[number - 1])
        result = validate(learners[name], own, plan.cv, plan.random_state, n_jobs)
        model, table = result.model, result.validation.predictions
        notes += result.validation.notes
        row = {
            "learner": name,
            "training set": number,
            **_counts(table),
            "balanced accuracy": balanced_accuracy(table),
            "p": p_value(table, plan.random_state),
        }
        if isinstance(model, Fitted):
            used = frozenset(model.names[column] for column in model.model.selected)
            selections.setdefault(name, []).append(Selection(used, len(model.names)))
            row["features used"] = len(used)
        stability.append(row)
        if number == 1:
            scores = _test_scores(learners[name], model, unseen, test_sets)
            generality += [{"learner": name} | score for score in scores]

    return Assessment(
        design,
        plan,
        pd.DataFrame(stability),
        pd.DataFrame(generality),
        selections,
        _named_sets(design, training, "training").join(test_sets),
        tuple(dict.fromkeys(notes)),
    )
