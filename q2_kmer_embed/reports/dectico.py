"""DectICO's part of a classifier's report: the ladder, and the features that it chose."""

import numpy as np
import pandas as pd

from ..evaluation.measures import balanced_accuracy
from ..evaluation.records import FeatureClassifier
from ..models.dectico.records import DecticoFit, DecticoSummary
from . import charts
from .figure import GUIDE_LINE
from .page import Chart, Facts, Headline, Headlines, Note, Section, Table

_RULES = {"inner": "inner folds", "loocv": "leave-one-out, the paper's rule"}
_INNER = "Inner folds"
_LEAVE_ONE_OUT = "Leave-one-out (optimistic)"
_Z_LIMIT = 3


def dectico_sections(classifier: FeatureClassifier) -> list[Section]:
    model = classifier.model
    assert isinstance(model, DecticoFit) and model.summary is not None
    return [_ladder(classifier, model, model.summary), _features(classifier, model, model.summary)]


def _ladder(classifier: FeatureClassifier, model: DecticoFit, summary: DecticoSummary) -> Section:
    settings, sizes = model.settings, model.ladder["features"].to_numpy()
    nested = balanced_accuracy(classifier.validation.predictions)
    headlines = [
        Headline("Nested balanced accuracy", nested, "the figure to report"),
        Headline(
            "Best leave-one-out score",
            summary.leave_one_out.max(),
            "the paper's figure, an optimistic selection score",
        ),
        Headline("Features chosen", len(model.selected), f"of {model.n_features:,}"),
    ]
    warning = Note(
        "The leave-one-out score is not an accuracy. Its features were chosen with the labels of "
        "all samples, the one left out included, and it ignores groups, so it can come close to 1 "
        "on pure noise. The nested figure repeats every choice without the samples that it tests."
    )
    scores = {_INNER: model.ladder["inner"].to_numpy(), _LEAVE_ONE_OUT: summary.leave_one_out}
    figure = (
        charts.lines(
            {name: (sizes, values) for name, values in scores.items()},
            "Features",
            "Balanced accuracy",
            markers=True,
        )
        .marking("chosen", x=len(model.selected))
        .marking("chance", y=1 / model.n_classes)
        .styled(xaxis={"type": "log", "tickvals": sizes, "tickformat": ",d"})
        .styled(yaxis={"range": [0, 1.05]})
    )
    chart = Chart(
        "Score on each rung",
        "Each inner fold runs a ladder of its own and is scored on samples that it did not see. "
        "The best rung wins, and among equals the smallest; as the best of several, its inner "
        "score is a little high too.",
        figure,
        pd.DataFrame({"features": sizes, **scores, "chosen": sizes == len(model.selected)}),
    )
    facts = {
        "Rung chosen by": _RULES[settings.rung_selection],
        "Inner folds": model.inner_folds,
        "Features chosen in the outer folds": "; ".join(f"{n:,}" for n in summary.fold_sizes),
        "Selection": "dynamic" if settings.dynamic else "non-dynamic (ranked once)",
        "Ranking": f"{settings.kernel} kernel PLS, up to {settings.n_components} components",
        "Classifier": f"RBF SVM with cost {settings.cost:g}",
    }
    return Section("Ladder", [Headlines(headlines), warning, chart, Facts(facts)])


def _features(classifier: FeatureClassifier, model: DecticoFit, summary: DecticoSummary) -> Section:
    names = pd.Index(np.array(classifier.names, object)[model.selected], name="feature")
    n_folds = len(summary.fold_sizes)
    selected = pd.DataFrame(
        {
            "VIP": model.vip,
            f"chosen in folds (of {n_folds})": summary.times_chosen,
            "highest in": np.array(classifier.classes, object)[summary.highest_in],
        },
        names,
    )
    table = Table(
        "Selected features",
        "VIP is a feature's importance in the ranking that chose it, where 1 is typical of the "
        "features that it competed with. One that few of the outer folds chose is either noise or "
        "one of many that say the same.",
        selected,
        most=100,
    )
    truth = classifier.validation.predictions["truth"]
    profiles = pd.DataFrame(summary.profiles, truth.index, names[: summary.profiles.shape[1]])
    return Section("Selection", [_heatmap(profiles, truth), table])


def _heatmap(profiles: pd.DataFrame, truth: pd.Series) -> Chart:
    """Samples in a block for each class, and features beside those that peak in the same one."""
    truth = truth.sort_values(kind="stable")
    peaks = profiles.groupby(truth).mean().idxmax().sort_values(kind="stable")
    profiles = profiles.loc[truth.index, peaks.index]
    sizes = truth.groupby(truth).size()
    ends = sizes.cumsum().to_numpy() - 0.5
    borders = [
        {"type": "line", "x0": x, "x1": x, "y0": 0, "y1": 1, "yref": "paper"}
        | {"line": GUIDE_LINE | {"color": "#111827", "dash": "solid"}}
        for x in ends[:-1]
    ]
    figure = charts.heatmap(profiles.T.clip(-_Z_LIMIT, _Z_LIMIT), "Samples", "", "z-score").styled(
        xaxis=charts.category_axis(sizes.index) | {"tickvals": ends - sizes.to_numpy() / 2},
        shapes=borders,
    )
    return Chart(
        "Selected features by class",
        f"The {profiles.shape[1]} features with the highest VIP, with a column for each sample, as "
        f"z-scores cut at ±{_Z_LIMIT}. They were chosen because they separate these samples, so a "
        "clear pattern here is no evidence in itself.",
        figure,
        pd.concat([truth.rename("class"), profiles], axis=1),
    )
