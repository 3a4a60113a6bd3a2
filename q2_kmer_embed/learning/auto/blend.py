"""Fitting the blend: a ridge on each representation, and a lasso across some of them."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...models.folds import inner_folds
from ...models.weights import class_weights
from .members import Member, fit_ridge, fit_sparse, spread
from .profiles import Profiles
from .records import LONG, Kmers, LinearModel, Part, TransferSet
from .representations import RECIPES, Representer
from .stacking import blend_shares, to_log_odds
from .transfer import transfer_set

LASSO = "lasso"
_LASSO_USUAL_SHARE = 1.0
RIDGE_FOLDS, _LASSO_FOLDS = 10, 5


class Fitted(NamedTuple):
    """The blend and its transfer set, each member as a model of its own, and their summary."""

    blend: LinearModel
    transfer: TransferSet
    alone: dict[str, LinearModel]
    members: pd.DataFrame


class _Member(NamedTuple):
    """A fitted member, and the rows of its coefficients that belong to each representation."""

    fit: Member
    parts: dict[str, Part]


def _merged(
    members: Mapping[str, _Member], shares: Mapping[str, float], y: np.ndarray
) -> LinearModel:
    """One calibrated linear model for a weighted sum of members."""
    weights = {name: x / spread(members[name].fit.held_out, y) for name, x in shares.items() if x}
    fits = [(weight, members[name].fit) for name, weight in weights.items()]
    held_out = np.sum([weight * fit.held_out for weight, fit in fits], axis=0)
    intercept = np.sum([weight * fit.intercept for weight, fit in fits], axis=0)
    matrix, offsets = to_log_odds(held_out, y)
    parts: dict[str, Part] = {}
    for member, weight in weights.items():
        for name, part in members[member].parts.items():
            coefficients = (part.coefficients @ (weight * matrix)).astype(np.float32)
            if name in parts:
                coefficients += parts[name].coefficients
            if coefficients.any():
                parts[name] = Part(part.representation, part.centre, coefficients)
    return LinearModel(tuple(parts.values()), intercept @ matrix + offsets)


def fit_blend(
    profiles: Profiles,
    y: np.ndarray,
    groups: np.ndarray,
    representer: Representer,
    random_state: int,
) -> Fitted:
    """Everything that is learned, with or without the labels, is learned here."""
    splits = inner_folds(y, groups, RIDGE_FOLDS, random_state)
    members, screened = {}, {}
    for representation, values in representer.learn(profiles, random_state):
        name, centre = representation.name, class_weights(y).astype(np.float32) @ values
        values -= centre
        fit = fit_ridge(values, y, splits, RECIPES[name].power)
        members[name] = _Member(fit, {name: Part(representation, centre, fit.coefficients)})
        if RECIPES[name].in_lasso:
            screened[name] = values
        if isinstance(representation, Kmers) and representation.k == LONG:
            long_kmers = representation

    fit = fit_sparse([*screened.values()], y, inner_folds(y, groups, _LASSO_FOLDS, random_state))
    ends = np.cumsum([values.shape[1] for values in screened.values()])
    parts = {
        name: Part((own := members[name].parts[name]).representation, own.centre, coefficients)
        for name, coefficients in zip(screened, np.split(fit.coefficients, ends[:-1]), strict=True)
    }
    usual = np.array([*(RECIPES[name].usual_share for name in members), _LASSO_USUAL_SHARE])
    members[LASSO] = _Member(fit, parts)
    del screened, values

    fits = [member.fit for member in members.values()]
    summary = pd.DataFrame(
        {
            "features": [np.count_nonzero(fit.coefficients.any(axis=1)) for fit in fits],
            "penalty": [fit.penalty for fit in fits],
            "share": blend_shares([fit.held_out for fit in fits], usual, y, np.unique(groups).size),
        },
        index=pd.Index(members, name="member"),
    )
    blend = _merged(members, summary["share"].to_dict(), y)
    alone = {name: _merged(members, {name: 1}, y) for name in members}
    return Fitted(blend, transfer_set(profiles, long_kmers, blend, y, groups), alone, summary)
