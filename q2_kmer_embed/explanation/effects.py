"""The effects of taxa or sequences on each class or on a number, and which of them hold.

An effect is the contrast of an item's contributions, each from the model that held the sample out.
An item that the model merely memorised therefore has none.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse, stats

from ..representations.depth import expected_logs, thinning_rates
from ..representations.stats import safe_divide
from ..support.threads import spans
from .attribution import Attribution, lead_over_rest
from .contrasts import summing

LEVEL = 0.05
# Sequences are a second chance of a headline beside their taxa, so they need more to get there.
SEQUENCE_LEVEL = 0.01
MORE, LESS, MIXED = "more", "less", "mixed"
# The items in most samples are tested, up to this many. Raw reads have millions of rare ones.
_MOST_TESTED = 10_000
# Abundances are compared at this quantile of the depths, so that depth cannot set a direction.
_DEPTH_QUANTILE = 0.1
_BLOCK_VALUES = 1 << 22


@dataclass(frozen=True, eq=False)
class Effects:
    """For each target, `tables` has a row for each item, with those that hold first.

    `by_fold` has the same rows, and each fold's own effect. `abundance` has each item's fraction of
    the reads of each compared sample, with its columns in the order of `items`.
    """

    items: pd.Index
    tables: dict[str, pd.DataFrame]
    by_fold: dict[str, pd.DataFrame]
    abundance: sparse.csr_array


def _estimates(
    attribution: Attribution, members: sparse.csr_array, name: str
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each item's effect with its interval, and its effect in each fold that has a contrast.

    The variance is that between groups of samples plus the jackknife's over the refitted models.
    """
    contrasts = attribution.contrasts
    rows, weights, target = contrasts.rows, contrasts.weights[name], contrasts.targets[name]
    score, factor = lead_over_rest(attribution.classes, name)
    values = (attribution.contributions[score][rows] @ members).tocsc()
    means = attribution.means[:, score] @ members
    codes, folds = pd.factorize(attribution.samples["fold"].iloc[rows], sort=True)
    in_folds, in_groups = summing(codes, weights), summing(contrasts.groups, weights)

    by_fold, variance = np.zeros((len(folds), members.shape[1])), np.zeros(members.shape[1])
    for block in spans(members.shape[1], _BLOCK_VALUES // rows.size + 1):
        leads = factor * (values[:, block].toarray() - means[attribution.models[rows], block])
        leads = contrasts.centred(leads)
        by_fold[:, block] = in_folds @ leads
        residuals = leads - np.outer(target, weights @ leads)
        variance[block] = np.sum((in_groups @ residuals) ** 2, axis=0)
    effect, n_groups = by_fold.sum(axis=0), np.unique(contrasts.groups[weights != 0]).size
    variance *= n_groups / max(1, n_groups - 1)
    if refits := [refit[name] @ members for refit in attribution.refits]:
        # Calibration scales all of a model's effects together, which casts doubt on none of them.
        sizes = np.abs(refits).sum(axis=1, keepdims=True)
        rescaled = sizes.mean() * safe_divide(np.array(refits), sizes)
        variance += (len(refits) - 1) * rescaled.var(axis=0)
    margin = stats.t.ppf(1 - LEVEL / 2, max(1, n_groups - 1)) * np.sqrt(variance)

    information = in_folds @ target
    by_fold = by_fold[information > 0] / information[information > 0, None]
    table = pd.DataFrame({"effect": effect, "lower": effect - margin, "upper": effect + margin})
    table["folds"] = (by_fold > 0).mean(axis=0) if refits else np.nan
    return table, pd.DataFrame(by_fold.T, columns=folds[information > 0])


def effects(attribution: Attribution, labels: pd.Series) -> Effects:
    """The effects of the items that `labels` puts the sequences into.

    An effect holds if its interval is above 0, it is above 0 in most folds, and the item's
    abundance differs too. That last test needs no model and is adjusted for all items, so under
    random labels anything holds in at most a fraction `LEVEL` of studies.
    """
    contrasts = attribution.contrasts
    codes, items = pd.factorize(labels.to_numpy(object))
    members, items = summing(codes).T.tocsr(), pd.Index(items, object)
    counts = attribution.table.counts[contrasts.rows] @ members
    reads, prevalence = counts.sum(axis=1), counts.count_nonzero(axis=0)
    abundance = sparse.diags_array(1 / reads) @ counts
    logs = expected_logs(counts, thinning_rates(reads, np.quantile(reads, _DEPTH_QUANTILE)))
    tested = np.argsort(-prevalence, kind="stable")[:_MOST_TESTED]
    # Predicted classes differ in whatever the model uses, so a test between them proves nothing.
    p_values = contrasts.p_values(logs[:, tested]) if attribution.labelled else {}

    tables, by_fold = {}, {}
    for name, weights in contrasts.weights.items():
        table, folds = _estimates(attribution, members, name)
        sides = np.array([weights.clip(0), -weights.clip(None, 0)])
        inside, outside = safe_divide(sides @ abundance, sides.sum(axis=1, keepdims=True))
        signs = np.sign(inside - outside) + np.sign(weights @ logs)
        table["direction"] = np.select([signs == 2, signs == -2], [MORE, LESS], MIXED)
        table["abundance"], table["abundance_elsewhere"] = inside, outside
        table["p"] = pd.Series(p_values.get(name, np.nan), tested)
        table["holds"] = (
            (table["lower"] > 0)
            & ~(table["folds"] <= 0.5)
            & (table["p"] <= LEVEL)
            & (table["direction"] != MIXED)
        )
        ranked = table.sort_values(["holds", "effect"], ascending=False).index
        ranked = ranked[prevalence[ranked] > 0]
        tables[name], by_fold[name] = (x.set_axis(items).iloc[ranked] for x in (table, folds))
    return Effects(items, tables, by_fold, abundance)
