"""The page that traces a classifier's predictions back to sequences, taxa and k-mers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from ..evaluation.design import DesignColumns
from ..evaluation.results import Validation
from ..explanation.attribution import Attribution
from ..learning.auto.predict import TRANSFER
from ..models.calibration import softmax
from ..representations.stats import dropped
from ..sequences.counts import entries
from ..support.errors import examples
from .accuracy import foreign_classes, left_out_blocks
from .drivers import drivers_section
from .fit import fit_warnings
from .page import Block, Headline, Headlines, Note, Section, Table, write_page
from .trajectory import sample_charts


@dataclass(frozen=True, eq=False)
class Truth:
    """What is known of the samples' classes.

    `column` is what the classifier predicts, `source` is a sentence on where `classes` come from,
    and `held_out` has the cross-validated predictions if these are the training samples.
    """

    column: str
    classes: Mapping[str, str]
    source: str
    held_out: Mapping[str, str]

    @classmethod
    def of(
        cls, ids: Sequence[str], validation: Validation, columns: DesignColumns | None
    ) -> "Truth":
        """From the user's column, or else from training if these are the training samples."""
        trained, given = validation.predictions, set(ids)
        # Another cohort may reuse a few ids, so a partial overlap proves nothing.
        same = given <= {*trained.index, *validation.left_out} or given >= set(trained.index)
        trained = trained[trained.index.isin(given) & same]
        classes, source = trained["truth"].to_dict(), "The true classes are those of training."
        if columns is not None:
            classes, column = columns.known(ids, validation.classes)[0], str(columns.labels.name)
            source = f"The true classes come from '{column}'."
            if foreign := foreign_classes(set(classes.values()), validation.classes, column):
                source += f" The classifier has no class for {examples(foreign)}."
        elif not classes:
            source = "No `metadata` was given, so no true class is known."
        return cls(validation.column, classes, source, trained["prediction"].to_dict())


def _decisions(attribution: Attribution, truth: Truth) -> pd.DataFrame:
    """Each sample's prediction, and the parts of the predicted class's score."""
    table, rows = attribution.table, np.arange(len(attribution.scores))
    best = attribution.scores.argmax(axis=1)
    summed = [attribution.contributions[entries(table.counts, i), best[i]].sum() for i in rows]
    return pd.DataFrame(
        {
            "truth": [truth.classes.get(name) for name in table.ids],
            "prediction": np.array(attribution.classes, object)[best],
            "prediction when held out": [truth.held_out.get(name) for name in table.ids],
            "probability": softmax(attribution.scores).max(axis=1),
            "score": attribution.scores[rows, best],
            "sequences": summed,
            "remainder": attribution.remainder[rows, best],
            "intercept": attribution.intercept[best],
            "row": rows,
        },
        index=pd.Index(table.ids, name="sample-id"),
    )


def _wrong(decisions: pd.DataFrame, column: str) -> pd.Series:
    truth, predicted = decisions["truth"], decisions[column]
    return truth.notna() & predicted.notna() & (truth != predicted)


def _mistakes_first(decisions: pd.DataFrame) -> pd.DataFrame:
    """Then the held-out mistakes, then the rest; within each, the classes take turns."""
    wrong, doubted = (_wrong(decisions, x) for x in ("prediction", "prediction when held out"))
    tier = np.select([wrong, doubted], [0, 1], 2)
    ranked = decisions.groupby([tier, "prediction"])["probability"]
    turn = ranked.rank(method="first", ascending=False)
    return decisions.iloc[np.lexsort((turn, tier))]


def _option(name: str, truth: str | None, prediction: str, held_out: str | None) -> str:
    if pd.isna(truth):
        return f"{name}: predicted {prediction}"
    if prediction != truth:
        return f"{name}: {truth}, misclassified as {prediction}"
    if pd.notna(held_out) and held_out != truth:
        return f"{name}: {truth} ({held_out} when held out)"
    return f"{name}: {truth}"


def _menu(decisions: pd.DataFrame, wanted: Sequence[str], most: int) -> dict[str, int]:
    ids = list(dict.fromkeys([*wanted, *decisions.index]))[: max(most, len(wanted))]
    shown = decisions.loc[ids, ["truth", "prediction", "prediction when held out"]]
    return dict(zip((_option(*x) for x in shown.itertuples()), decisions["row"][ids], strict=True))


def _overview(attribution: Attribution, decisions: pd.DataFrame, truth: Truth) -> list[Block]:
    known = int(decisions["truth"].notna().sum())
    figures = [
        Headline("Samples", len(decisions), f"in {len(set(attribution.labels))} classes"),
        Headline("Sequences", len(np.unique(attribution.table.counts.indices)), "distinct"),
    ]
    source = truth.source
    if known:
        wrong = int(_wrong(decisions, "prediction").sum())
        figures.append(Headline("Misclassified", wrong, f"of {known:,} with a known class"))
    if truth.held_out:
        seen = decisions["prediction when held out"].count()
        source += f" By their ids {seen:,} of these samples trained the classifier, so take its"
        source += " accuracy from `report`."
    if not decisions["truth"].isin(attribution.classes).all():
        source += " A sample without a known class counts for its predicted one."
    if most := attribution.table.max_reads:
        source += f" Deeper samples were subsampled to {most:,} reads."
    return [Headlines(figures), Note(source)]


def write_explanation(
    output_dir: str | Path,
    attribution: Attribution,
    truth: Truth,
    ranks: pd.DataFrame | None,
    stats: pd.DataFrame,
    wanted: Sequence[str],
    max_samples: int,
    n_jobs: int = 1,
) -> None:
    """`stats` has a row for every input sample, and `wanted` lead the menu of samples."""
    decisions = _mistakes_first(_decisions(attribution, truth))
    fit = stats["model_fit"][decisions.index] if "model_fit" in stats else None
    overview = [*_overview(attribution, decisions, truth), *fit_warnings(fit)]
    if ranks is not None and (unnamed := int(ranks.isna().all(axis=1).sum())):
        overview.append(Note(f"Sequences without a taxon, shown as Unassigned: {unnamed:,}."))
    if "predicted_by" in stats and (moved := int((stats["predicted_by"] == TRANSFER).sum())):
        overview.append(
            Note(f"Samples explained by the transfer model, as in `predict-samples`: {moved:,}.")
        )
    menu = _menu(decisions, [name for name in wanted if name in decisions.index], max_samples)
    picking = "Misclassified samples come first in the menu."
    if len(menu) < len(decisions):
        picking += (
            f" It holds {len(menu):,} of the {len(decisions):,} samples; name others in "
            "`sample_ids`, or raise `max_samples`."
        )
    one_sample = sample_charts(attribution, ranks, menu, n_jobs)
    scores = Table(
        "Decision scores",
        "The score of each sample's predicted class is the sum of its sequences' contributions, "
        "the remainder (the terms of k-mers and pseudo-OTUs that it lacks) and the intercept.",
        decisions.drop(columns="row").dropna(axis=1, how="all"),
    )
    write_page(
        output_dir,
        f"Explanation of {truth.column}",
        "The sequences, taxa and k-mers behind the classifier's predictions.",
        [
            Section("Overview", overview),
            drivers_section(attribution, ranks),
            Section("One sample", [Note(picking), *one_sample]),
            Section("All samples", [scores, *left_out_blocks(dropped(stats))]),
        ],
    )
