"""How well a number was predicted: the headlines, the verdict and the charts."""

import pandas as pd

from ..evaluation.measures import ABSOLUTE_ERROR, SPEARMAN, STUDY, coverage, r_squared
from ..models.predictions import assigned
from . import charts
from .estimates import SIGNIFICANT, headline, p_headline, with_diagonal
from .page import Block, Chart, Headline, Note, Row, Table, shown

UNASSIGNED_RULE = "Such samples have no error to measure, and are left out of every figure here."


def _verdict(error: float, r2: float, p: float) -> Note:
    off = f"On average they are off by {shown(error)}"
    if pd.isna(p):
        return Note(f"There is no test, since the true values do not vary. {off}.", warning=True)
    if p >= SIGNIFICANT:
        text = (
            "These samples do not show that the predictions follow the true values better than "
            f"chance (p = {p:.3f}). {off}."
        )
        return Note(text, warning=True)
    text = f"The predictions follow the true values better than chance (p = {p:.3f}). {off}"
    if r2 <= 0:
        text += ", and they are no closer than the mean of the true values is."
        return Note(text, warning=True)
    return Note(f"{text}.")


def _charts(table: pd.DataFrame) -> list[Block]:
    data = table[["truth", "prediction", "lower", "upper"]].rename_axis("sample-id")
    data = data.assign(residual=data["truth"] - data["prediction"])
    truth, predicted, residual = data["truth"], data["prediction"], data["residual"]
    study = table[STUDY].astype(str).rename("study") if STUDY in table else None
    scatter = charts.points(truth, predicted, "True value", "Prediction", data.index, study)
    residuals = charts.points(
        predicted, residual, "Prediction", "True value less prediction", data.index, study
    )
    ends = pd.concat([truth, predicted])
    against = Chart(
        "Predicted against true",
        "Each point is a sample. A perfect prediction lies on the dotted line.",
        with_diagonal(scatter, ends.min(), ends.max()).styled(
            height=420, showlegend=STUDY in table
        ),
        data,
    )
    left = Chart(
        "Residuals",
        "An even band about 0 is best. A bend is a bias, and a funnel means that the intervals are "
        "too wide at one end and too narrow at the other.",
        residuals.marking("", y=0).styled(height=420),
        data,
    )
    largest = data.sort_values("residual", key=abs, ascending=False, kind="stable")
    reading = "Check these for swapped or mistyped values."
    return [Row([against, left]), Table("Largest errors", reading, largest, most=10)]


def number_blocks(table: pd.DataFrame, p: float) -> tuple[list[Headline], Note, list[Block]]:
    """The headlines, the verdict, and all that follows the first screen."""
    error, r2 = ABSOLUTE_ERROR(table), r_squared(table)
    headlines = [
        headline("Mean absolute error", error),
        Headline("R²", r2, "share of variance explained"),
        headline("Spearman's ρ", SPEARMAN(table)),
        p_headline(p),
        Headline("Coverage", f"{coverage(table):.0%}", "of the 90% intervals"),
        Headline("Samples", len(table)),
    ]
    return headlines, _verdict(error.value, r2, p), _charts(table[assigned(table)])
