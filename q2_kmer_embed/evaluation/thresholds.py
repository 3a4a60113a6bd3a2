"""Moving the line between classes: to a chosen specificity, or by a new cohort's offset.

All of it rests on the held-out predictions of a model's validation. A sample without a prediction
stays without one, and takes no part.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..models.calibration import softmax
from ..models.predictions import assigned, classes_of, probabilities_of
from ..support.errors import examples, require
from .measures import STUDY, held_out, studies, within_studies
from .results import Validation

# A probability of 0 has no log odds.
_LEAST_PROBABILITY = 1e-12
# Before any sample is known, cohorts are taken to differ about as much as the samples of one class
# do. That is worth one known sample whose offset is 0.
_PRIOR_SAMPLES = 1
_OUTER_DECILES = 0.1, 0.9
_NO_TEST = "one of those, so no test of the model"


def negatives_needed(specificity: float) -> int:
    """A new sample exceeds the highest of n others with a probability of 1 / (n + 1)."""
    return int(np.ceil(round(specificity / (1 - specificity), 6)))


def threshold(table: pd.DataFrame, positive_class: str, specificity: float) -> float:
    """The probability to exceed, or NaN if `table` has too few samples of other classes.

    Weibull's quantile is the one that new samples fall below as often as asked, on average.
    """
    probabilities = table[f"p_{positive_class}"].to_numpy(float)
    negatives = probabilities[(table["truth"] != positive_class) & ~np.isnan(probabilities)]
    if len(negatives) < max(1, negatives_needed(specificity)):
        return np.nan
    return float(np.quantile(negatives, specificity, method="weibull"))


def _noted(table: pd.DataFrame, note: str, rows: np.ndarray) -> pd.DataFrame:
    earlier = table.get("reason", pd.Series(np.nan, table.index)).astype(object)
    joined = (earlier.fillna("") + f"; {note}").str.removeprefix("; ")
    return table.assign(reason=earlier.mask(rows, joined))


def apply_threshold(
    table: pd.DataFrame,
    validation: Validation,
    positive_class: str,
    specificity: float,
    shifted: bool = False,
) -> pd.DataFrame:
    """Call `positive_class` above its threshold, and below it the most probable other class.

    `shifted` says that the cohort's offset is taken out, so the studies' offsets must be too.
    """
    classes = validation.classes
    require(classes, "A regressor has no classes, so it takes no positive_class or specificity.")
    require(
        positive_class in classes,
        f"The positive_class '{positive_class}' is none of the classifier's classes "
        f"({examples(classes)}). Spell it as it was spelled in training.",
    )
    require(0 < specificity < 1, "The specificity must be above 0 and below 1, such as 0.9.")
    reference = held_out(validation)
    if shifted and STUDY in reference:
        reference = _without_offsets(reference)
    cut = threshold(reference, positive_class, specificity)
    n_negative = int((assigned(reference) & (reference["truth"] != positive_class)).sum())
    require(
        not np.isnan(cut),
        f"A specificity of {specificity:g} needs {negatives_needed(specificity):,} validated "
        f"samples that are not '{positive_class}', and this classifier has {n_negative:,}. Ask "
        f"for at most {1000 * n_negative // (n_negative + 1) / 1000:g}, or train on more samples.",
    )
    scores = probabilities_of(table).copy()
    column = classes_of(table).index(positive_class)
    scores[:, column] = np.where(scores[:, column] > cut, np.inf, -np.inf)
    note = f"called {positive_class} above {cut:.3g}, for a specificity of {specificity:g}"
    return _noted(_called(table, scores), note, assigned(table))


def _called(table: pd.DataFrame, scores: np.ndarray) -> pd.DataFrame:
    best = np.array(classes_of(table), object)[scores.argmax(axis=1)]
    return table.assign(prediction=np.where(assigned(table), best, table["prediction"]))


def _scores(table: pd.DataFrame) -> np.ndarray:
    """What an offset is added to: centred log probabilities, or the predicted number."""
    if not classes_of(table):
        return table[["prediction"]].to_numpy(float)
    logs = np.log(np.maximum(probabilities_of(table), _LEAST_PROBABILITY))
    return logs - logs.mean(axis=1, keepdims=True)


def _shifted(table: pd.DataFrame, offset: np.ndarray) -> pd.DataFrame:
    classes, table = classes_of(table), table.copy()
    if not classes:
        table[["prediction", "lower", "upper"]] += offset.item()
        return table
    probabilities = softmax(_scores(table) + offset)
    table[[f"p_{name}" for name in classes]] = probabilities
    return _called(table, probabilities)


def indicators(truth: pd.Series, classes: tuple[str, ...]) -> np.ndarray:
    """A column for each class, or the number itself."""
    if not classes:
        return truth.to_numpy(float)[:, None]
    return np.eye(len(classes))[pd.Index(classes).get_indexer(truth)]


@dataclass(frozen=True, eq=False)
class _Expected:
    """The held-out score of a sample, given its truth, in a cohort that has no offset.

    `mix` is the training samples' mean truth (see `indicators`), and `level` their mean score.
    """

    classes: tuple[str, ...]
    mix: np.ndarray
    level: np.ndarray
    slopes: np.ndarray

    def errors(self, table: pd.DataFrame, truth: pd.Series) -> np.ndarray:
        expected = self.level + (indicators(truth, self.classes) - self.mix) @ self.slopes
        return expected - _scores(table)


def _expected(table: pd.DataFrame) -> _Expected:
    table, classes = table[assigned(table)], classes_of(table)
    require(len(table), "No validated sample has a prediction, so there is no offset to aim for.")
    truth, scores = indicators(table["truth"], classes), _scores(table)
    centred = within_studies(pd.DataFrame(truth), table).to_numpy()
    # The centred indicators add up to 0, and rounding must not pass for one more direction.
    slopes = np.linalg.lstsq(centred.T @ centred, centred.T @ scores, rcond=1e-10)[0]
    mix, level = truth.mean(axis=0), scores.mean(axis=0)
    if STUDY in table:
        # These scores carry the studies' own offsets. Without any, an even mix of classes would
        # favour none of them, and a number would be right on average.
        level = (mix - 1 / len(classes)) @ slopes if classes else mix
    return _Expected(classes, mix, level, slopes)


def _without_offsets(table: pd.DataFrame) -> pd.DataFrame:
    table = table[assigned(table)]
    expected = _expected(table)
    return pd.concat(
        _shifted(rows, expected.errors(rows, rows["truth"]).mean(axis=0))
        for rows in studies(table).values()
    )


def _middle(table: pd.DataFrame) -> np.ndarray:
    """Halfway between the outer deciles of the scores, which the mix of classes moves little."""
    return np.quantile(_scores(table[assigned(table)]), _OUTER_DECILES, axis=0).mean(axis=0)


def _recentred(table: pd.DataFrame, reference: pd.DataFrame) -> pd.DataFrame:
    if not assigned(table).any() or not assigned(reference).any():
        return table
    if not classes_of(table):
        mean = _scores(table[assigned(table)]).mean(axis=0)
        return _shifted(table, _expected(reference).level - mean)
    if STUDY in reference:
        reference = _without_offsets(reference)
    return _shifted(table, _middle(reference) - _middle(table))


def recentred(table: pd.DataFrame, validation: Validation) -> pd.DataFrame:
    """Shift a cohort until its scores lie like those of one mixed like the training samples."""
    given = assigned(table)
    require(
        given.sum() != 1,
        "Only one sample has a prediction, and recentring it would erase all that it says. "
        "Predict the whole cohort at once, or turn recentre off.",
    )
    note = "recentred, as if the cohort were mixed like the training samples"
    return _noted(_recentred(table, held_out(validation)), note, given)


def each_study_recentred(table: pd.DataFrame) -> pd.DataFrame:
    """What `recentred` would make of each held-out study, from the other studies alone."""
    parts = table.groupby(STUDY)
    return pd.concat(_recentred(rows, table[table[STUDY] != name]) for name, rows in parts)


def with_known(
    table: pd.DataFrame, known: Mapping[str, str | float], validation: Validation
) -> pd.DataFrame:
    """Shift a cohort until its `known` samples score as held-out samples of their kind did."""
    classes, given = validation.classes, assigned(table)
    used = given & table.index.isin(list(known))
    require(
        used.any(),
        f"None of the known samples ({examples(known)}) has a prediction, so they cannot set the "
        f"cohort's offset. Give the truth of samples that do ({examples(table.index[given])}).",
    )
    truth = pd.Series(known).loc[table.index[used]]
    foreign = sorted(map(str, set(truth) - set(classes))) if classes else []
    require(
        not foreign,
        f"These known classes are none of the classifier's ({examples(classes)}): "
        f"{examples(foreign)}. Spell them as in training, or empty those cells.",
    )
    errors = _expected(held_out(validation)).errors(table[used], truth)
    table = _shifted(table, errors.sum(axis=0) / (len(truth) + _PRIOR_SAMPLES))
    table = _noted(table, f"shifted by the cohort's known samples ({len(truth):,})", given)
    return _noted(table, _NO_TEST, used)


def known_samples(table: pd.DataFrame) -> dict[str, str]:
    """The samples whose truth went into these predictions, with the reason not to score them."""
    reasons = table.get("reason", pd.Series()).dropna()
    return {name: "known when predicting" for name, text in reasons.items() if _NO_TEST in text}
