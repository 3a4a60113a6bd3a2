"""Showing how well data fit the k-mer model, so that another marker does not pass unnoticed."""

import numpy as np
import pandas as pd

from ..support.errors import examples
from . import charts
from .page import Chart, Note


def fit_warnings(fit: pd.Series | None, noun: str = "samples", warning: bool = True) -> list[Note]:
    """A warning where random bases explain some samples as well as the model does."""
    if fit is None or (fit > 0).all():
        return []
    poor = fit.index[fit <= 0]
    text = (
        f"Poor fit to the model: {len(poor):,} of {len(fit):,} {noun} ({examples(poor)}) are no "
        "more like its training sequences than random bases are. They may be of another marker, or "
        "shotgun reads; make a model from reference sequences of their kind with `train`."
    )
    return [Note(text, warning=warning)]


def fit_chart(fit: pd.Series) -> Chart:
    figure = charts.histograms({"samples": np.asarray(fit)}, "Bits a k-mer", bins=40)
    return Chart(
        "Fit to the model",
        "How much likelier each sample's k-mers are under the model's training counts than among "
        "random bases. At 0 or below, the model knows nothing of the sample.",
        figure.marking("random bases", x=0).styled(height=260),
        fit.rename("model_fit").rename_axis("sample-id").to_frame(),
    )
