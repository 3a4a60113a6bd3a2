"""What was done to fit a lasso or DectICO, in sentences for a paper."""

from ..models.dectico.records import DecticoFit
from ..models.lasso.records import LassoFit
from ..representations.space import IcoSettings, Space
from .records import FeatureClassifier

_TRANSFORMS = {
    "clr": "centred log-ratios, with a pseudocount of 1",
    "relative": "relative frequencies",
    "min-max": "frequencies that were scaled from 0 to 1 within each sample",
}


def _features(classifier: FeatureClassifier) -> str:
    origin, n = classifier.origin, len(classifier.names)
    if isinstance(origin, Space):
        of = "whole genes" if origin.whole_gene else "k-mers"
        depth = " at a common depth" if origin.depth else ""
        return (
            f"Samples were embedded in {n:,} dimensions (Woloszynek et al. 2019), by "
            f"{origin.pooling} pooling of their {of}{depth}."
        )
    if isinstance(origin, IcoSettings):
        return (
            f"Samples were described by {n:,} features of the intrinsic correlation of "
            f"oligonucleotides at k = {origin.kmer_size} (Ding et al. 2015)."
        )
    if classifier.common_depth:
        learned = classifier.common_depth
        logs = f"log(1 + count) at a common depth of {learned.depth:,.0f} counts"
        drawn = f"{logs}, from one random thinning to fit and {learned.draws} to predict"
        values = drawn if learned.draws else f"the expectation of {logs}"
    else:
        values = _TRANSFORMS[str(classifier.transform)]
    return f"The counts of {n:,} features were replaced by {values}."


def _model(model: LassoFit | DecticoFit) -> str:
    kept = f"It kept {len(model.selected):,} features."
    if isinstance(model, LassoFit):
        most = model.max_features
        cap = f", among those with at most {most:,} features" if most else ""
        return (
            "The model was a logistic regression with an L1 penalty (Friedman et al. 2010) and "
            f"equally weighted classes, at the penalty with the least deviance on "
            f"{model.inner_folds} inner folds{cap}. {kept}"
        )
    settings = model.settings
    inner = settings.rung_selection == "inner"
    return (
        "The model was DectICO (Ding et al. 2015): features were ranked "
        f"{'afresh on each rung' if settings.dynamic else 'once'} by partial least squares with a "
        f"{settings.kernel} kernel, and a support vector machine with a radial kernel "
        f"(C = {settings.cost:g}) was fitted on the best of {len(model.ladder)} rungs, judged by "
        f"{f'{model.inner_folds} inner folds' if inner else 'leave-one-out'}. {kept}"
    )


def methods_of(classifier: FeatureClassifier, was_cut: bool, thinned: bool) -> tuple[str, ...]:
    cut = "The samples differed in trimming, so only the stretch that they shared was counted."
    thin = "The model was fitted to the features of samples that were thinned to a common depth."
    return (*[cut] * was_cut, _features(classifier), *[thin] * thinned, _model(classifier.model))
