"""Predicting samples that were sequenced in another way than the training samples.

The blend leans on fine distinctions that another protocol does not keep. Such samples get a model
of long k-mers instead. These belong to one place in the gene, so bases beyond the training amplicon
are simply not counted, and the k-mers that the new reads cannot cover are left out of the fit.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

import numpy as np
import pandas as pd

from ...models.folds import inner_folds
from ...models.weights import class_weights
from ...representations.stats import safe_divide
from ...sequences.tally import KmerIndex
from .amplicon import Amplicon, Window, place_kmers
from .members import fit_ridge
from .profiles import Profiles
from .records import LONG, THINNING, Kmers, LinearModel, Part, Sequences, TransferSet
from .representations import RECIPES, RECURRING, kmer_values
from .sketch import scrambled
from .stacking import to_log_odds

Transfer = Callable[[Window], LinearModel]

MOST_SAMPLES = 2000
_LEVELS_PER_LOG = 10
# Directions with less than a share of the variance are damped. One part of it falls with the number
# of groups; the other is for the shift between studies, which no number of them averages out.
_SAMPLING_NOISE, _STUDY_SHIFT = 5, 0.02
_USUAL_DEPTHS = (5, 95)
# A few odd training samples, such as blanks, do not widen the range that counts as usual.
_ODD = 0.02
_LENGTH_SLACK, _DEPTH_SLACK = 1.05, 2
# The shares that follow are of this quantile of the training samples.
_MOST_REACH, _LEAST_TELLING = 0.05, 0.1
_SMALL_PART, _FEW_SEQUENCES, _NO_KMERS = 0.6, 0.25, 0.05


def measure_samples(
    profiles: Profiles, kmers: Kmers, amplicon: Amplicon, model: LinearModel, least: int = 0
) -> tuple[pd.DataFrame, list[Window]]:
    """Each sample's `MEASURES` and window; a model that uses no sequences knows them all.

    A feature counts as known only if `least` of these samples have it.
    """
    index, ceiling = KmerIndex(kmers.codes, LONG), scrambled(kmers.codes).max()
    # Place 0 is for the k-mers that the model lacks.
    places = [index.rows(codes) + 1 for codes, _ in profiles.kmers[LONG]]
    everywhere = np.concatenate([np.empty(0, np.int32), *places])
    familiar = np.bincount(everywhere, minlength=len(kmers) + 1) >= least
    familiar[0] = False
    known, eligible, windows = np.empty(len(profiles)), np.empty(len(profiles)), []
    for row, (codes, counts) in enumerate(profiles.kmers[LONG]):
        # A varied study has more k-mers than are kept, and those are no news.
        eligible[row] = counts @ (scrambled(codes) <= ceiling)
        known[row] = counts @ familiar[places[row]]
        windows.append(amplicon.window(np.bincount(places[row], minlength=familiar.size)[1:]))
    table = profiles.table
    used = np.ones(len(table.sequences.ids))
    for part in model.parts:
        if isinstance(part.representation, Sequences):
            used = pd.Index(table.sequences.ids).isin(part.representation.ids)
            used &= table.counts.count_nonzero(axis=0) >= least
    measures = {
        "reads": profiles.reads,
        "read_length": profiles.lengths,
        "known_kmers": safe_divide(known, eligible),
        "known_sequences": safe_divide(table.counts @ used, table.counts @ np.ones(used.size)),
        "amplicon_covered": [amplicon.coverage(window) for window in windows],
    }
    return pd.DataFrame(measures), windows


def transfer_set(
    profiles: Profiles, kmers: Kmers, blend: LinearModel, y: np.ndarray, groups: np.ndarray
) -> TransferSet:
    """Keep what a transfer model needs; of a large study, even numbers from each class."""
    low, high = np.percentile(profiles.reads, _USUAL_DEPTHS)
    kmers = replace(kmers, depths=(float(low), float(high)))
    shuffled = pd.Series(y).iloc[np.argsort(scrambled(np.arange(len(y))))]
    turns = shuffled.groupby(shuffled).cumcount().sort_index().to_numpy()
    rows = np.sort(np.argsort(turns, kind="stable")[:MOST_SAMPLES])
    logs = kmer_values(kmers, profiles)[rows] * _LEVELS_PER_LOG
    levels = np.minimum(np.ceil(logs), 255).astype(np.uint8)
    shares = prevalence(levels)
    positions = place_kmers(profiles.table, kmers.codes, shares)
    # Had a sample been new, the model would know only those of its features that recur without it.
    amplicon = Amplicon(positions, shares)
    measures, _ = measure_samples(profiles, kmers, amplicon, blend, least=RECURRING + 1)
    return TransferSet(kmers, positions, levels, y[rows], groups[rows], measures)


def prevalence(levels: np.ndarray) -> np.ndarray:
    """The share of the samples that have each k-mer, which is never quite 0."""
    return (np.count_nonzero(levels, axis=0) + 0.5) / (len(levels) + 1)


def within_amplicon(training: TransferSet, new: pd.DataFrame) -> pd.DataFrame:
    """The measures, with `known_kmers` as a share of what could lie in the training amplicon.

    Otherwise a whole gene would look foreign to a classifier of a tenth of it.
    """
    longest = training.measures["read_length"].quantile(1 - _ODD) * _LENGTH_SLACK
    chance = len(training.kmers) * THINNING[LONG] / (4**LONG / 2)
    beyond = np.maximum(new["read_length"] / longest - 1, 0)
    known = new["known_kmers"]
    return new.assign(known_kmers=np.minimum(known + beyond * np.maximum(known - chance, 0), 1))


def differences(training: pd.DataFrame, new: pd.DataFrame) -> pd.DataFrame:
    """For each new sample, whether it is unlike the training samples in each of several ways."""
    least, most = training.quantile(_ODD), training.quantile(1 - _ODD)
    reached = training.quantile(_MOST_REACH)
    # Where training samples hardly share anything, as with shotgun reads, the share is noise.
    part = new / reached.where(reached > _LEAST_TELLING)
    length, reads = new["read_length"], new["reads"]
    return pd.DataFrame(
        {
            "shorter reads": length * _LENGTH_SLACK < least["read_length"],
            "longer reads": length > most["read_length"] * _LENGTH_SLACK,
            "fewer reads": reads * _DEPTH_SLACK < least["reads"],
            "more reads": reads > most["reads"] * _DEPTH_SLACK,
            "part of the amplicon": part["amplicon_covered"] < _SMALL_PART,
            "another region or community": part["known_kmers"] < _SMALL_PART,
            "other sequences": part["known_sequences"] < _FEW_SEQUENCES,
        }
    )


def unrelated(training: pd.DataFrame, new: pd.DataFrame) -> np.ndarray:
    """Whether each new sample shares no more with the training samples than chance would give."""
    return (
        new["known_kmers"] <= _NO_KMERS * training["known_kmers"].quantile(_MOST_REACH)
    ).to_numpy()


def transfer_models(training: TransferSet) -> Transfer:
    """The model of each window, fitted when it is first asked for."""
    return cache(partial(_transfer_model, training))


def _transfer_model(training: TransferSet, window: Window) -> LinearModel:
    """A strongly penalised ridge on the k-mers of a window."""
    y, held = training.y, window.holds(training.positions)
    kmers = replace(training.kmers, codes=training.kmers.codes[held])
    levels = training.levels.compress(held, axis=1)
    values = np.maximum(levels - np.float32(0.5), 0) / np.float32(_LEVELS_PER_LOG)
    centre = class_weights(y).astype(np.float32) @ values
    values -= centre
    splits = inner_folds(y, training.groups, 10, 0)
    damped = _SAMPLING_NOISE / np.unique(training.groups).size + _STUDY_SHIFT
    ridge = fit_ridge(values, y, splits, RECIPES[kmers.name].power, damped * len(y))
    matrix, intercept = to_log_odds(ridge.held_out, y)
    part = Part(kmers, centre, (ridge.coefficients @ matrix).astype(np.float32))
    return LinearModel((part,), intercept)
