"""How much each sample counts in a fit, and how studies are brought to a common mean.

`y` numbers the classes from 0 with none absent. `study` names or numbers each sample's study.
"""

import numpy as np

from ..support.threads import spans

# Relative to the largest value, anything smaller is rounding.
_ROUNDING = 1e-10
# Features that are held in double precision at a time.
_BLOCK = 1024


def numbered(names: np.ndarray) -> np.ndarray:
    """Number the distinct values from 0, in sorted order."""
    return np.unique(names, return_inverse=True)[1]


def groups_per_class(y: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """The number of groups that each class is found in."""
    n_classes = int(y.max()) + 1
    return np.bincount(np.unique(numbered(groups) * n_classes + y) % n_classes)


def _cell_sizes(y: np.ndarray, study: np.ndarray) -> np.ndarray:
    """The number of samples, as numbered studies by classes."""
    sizes = np.zeros((study.max() + 1, y.max() + 1))
    np.add.at(sizes, (study, y), 1)
    return sizes


def in_complete_study(y: np.ndarray, study: np.ndarray) -> np.ndarray:
    """Whether each sample's study has every class."""
    study = numbered(study)
    return _cell_sizes(y, study).all(axis=1)[study]


def class_weights(y: np.ndarray) -> np.ndarray:
    """A weight for each sample, such that classes weigh the same and the weights add up to 1."""
    sizes = np.bincount(y)
    return 1 / (sizes[y] * np.count_nonzero(sizes))


def _root_weights(y: np.ndarray, study: np.ndarray) -> np.ndarray:
    """Weights by which each class of a study adds up to the root of the study's size."""
    study = numbered(study)
    sizes = _cell_sizes(y, study)
    return np.sqrt(sizes.sum(axis=1))[study] / sizes[study, y]


def sample_weights(y: np.ndarray, study: np.ndarray | None = None) -> np.ndarray:
    """As `class_weights`, with classes equal within a study and a study as the root of its size.

    Where a study lacks a class, the other studies make up for it: classes always weigh the same.
    """
    if study is None:
        return class_weights(y)
    weights = _root_weights(y, study)
    totals = np.bincount(y, weights)
    return weights / (totals[y] * np.count_nonzero(totals))


def scoring_weights(y: np.ndarray, study: np.ndarray | None = None) -> np.ndarray:
    """The weights by which held-out samples tune a model.

    A study that lacks a class gets 0, since its centring puts it where its labels say. If every
    study lacks one, all count.
    """
    if study is None or not (complete := in_complete_study(y, study)).any():
        return sample_weights(y, study)
    weights = np.zeros(len(y))
    weights[complete] = sample_weights(y[complete], study[complete])
    return weights


def offset_matrix(y: np.ndarray, study: np.ndarray, train: np.ndarray | None = None) -> np.ndarray:
    """The matrix (numbered studies by samples) for which `matrix @ values` is each study's offset.

    An offset is the study's class-balanced mean, less the training studies' common mean. For a
    study that lacks a class, the effects of the classes that it has are taken out of its mean.
    Those are fitted within studies, so no difference between studies passes for one of classes,
    and such a study has no part in the common mean.

    Only the rows `train` (by default all) are read, except for a study with no sample among them,
    whose offset is from its own samples.
    """
    study = numbered(study)
    train = np.arange(len(y)) if train is None else train
    read = np.union1d(train, np.flatnonzero(~np.isin(study, study[train])))

    sizes = _cell_sizes(y[read], study[read])
    class_mix = (sizes > 0) / np.count_nonzero(sizes, axis=1, keepdims=True)
    matrix = np.zeros((len(sizes), len(y)))
    cells = study[read], y[read]
    matrix[study[read], read] = class_mix[cells] / sizes[cells]

    # Weighted least squares for `value = study + class`, with class effects that add up to 0.
    contrasts = np.eye(sizes.shape[1])[y[train]] - class_mix[study[train]]
    weighted = contrasts.T * _root_weights(y[train], study[train])
    effects = np.linalg.pinv(weighted @ contrasts, _ROUNDING, hermitian=True) @ weighted
    matrix[:, train] -= class_mix @ effects

    study_weights = np.bincount(study[train], scoring_weights(y[train], study[train]), len(sizes))
    return matrix - study_weights @ matrix


def centre_studies(
    values: np.ndarray, y: np.ndarray, study: np.ndarray | None, train: np.ndarray | None = None
) -> np.ndarray:
    """Dense `values` less each study's offset, as `offset_matrix` defines it.

    The studies meet at their common mean, not at 0, so a model of the result applies to new
    samples as they come. Without `study`, this is `values` itself.
    """
    if study is None:
        return values
    matrix, study = offset_matrix(y, study, train), numbered(study)
    rows = slice(None) if train is None else train
    centred = np.empty(values.shape, np.result_type(values, np.float32))
    for block in spans(values.shape[1], _BLOCK):
        before = values[:, block].astype(float)
        after = before - (matrix @ before)[study]
        # Standardising would blow up the rounding that is left of a feature that marks studies.
        flat = np.ptp(after[rows], axis=0) <= _ROUNDING * np.abs(before[rows]).max(axis=0)
        after[:, flat] = after[rows][0, flat]
        centred[:, block] = after
    return centred
