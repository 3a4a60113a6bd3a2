"""The page that traces a model's predictions back to sequences, taxa and k-mers."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from ..explanation.attribution import NEW, Attribution
from ..models.predictions import assigned, probabilities_of
from ..support.errors import examples
from .accuracy import foreign_classes, left_out_notes, samples_section
from .drivers import Names, driver_sections
from .fit import fit_warnings
from .page import Block, Headline, Headlines, Link, Note, Section, Table, shown, write_page
from .trajectory import Sample, Taxa, sample_blocks


def _decisions(attribution: Attribution) -> pd.DataFrame:
    """The samples that have a prediction: the worst mistakes first, then the classes in turn."""
    samples = attribution.samples[assigned(attribution.samples)]
    table = samples[["truth", "prediction", "fold", "reason"]]
    if not attribution.classes:
        table = table.assign(error=table["prediction"] - table["truth"])
        return table.sort_values("error", key=abs, ascending=False, kind="stable")
    table = table.assign(probability=probabilities_of(samples).max(axis=1))
    table = table.sort_values("probability", ascending=False, kind="stable")
    turn = table.groupby("prediction").cumcount().mask(_wrong(table), -1)
    return table.iloc[np.argsort(turn.to_numpy(), kind="stable")]


def _wrong(table: pd.DataFrame) -> pd.Series:
    return table["truth"].notna() & (table["truth"] != table["prediction"])


def _option(name: str, truth: object, prediction: object) -> str:
    if pd.isna(truth):
        return f"{name}: predicted {shown(prediction)}"
    if truth == prediction:
        return f"{name}: {shown(truth)}"
    verb = "misclassified as" if isinstance(truth, str) else "predicted"
    return f"{name}: {shown(truth)}, {verb} {shown(prediction)}"


def _count(label: str, samples: pd.DataFrame, has_classes: bool) -> Headline:
    given = samples[assigned(samples)]
    details = []
    if has_classes and given["truth"].notna().any():
        details.append(f"{_wrong(given).sum():,} misclassified")
    if unassigned := len(samples) - len(given):
        details.append(f"{unassigned:,} unassigned")
    return Headline(label, len(samples), ", ".join(details))


def _counts(attribution: Attribution) -> Headlines:
    samples, has_classes = attribution.samples, bool(attribution.classes)
    new = samples["fold"] == NEW
    kinds = {"Training samples": samples[~new], "Other samples": samples[new]}
    figures = [_count(label, own, has_classes) for label, own in kinds.items() if len(own)]
    n_sequences = np.unique(attribution.table.counts.indices).size
    return Headlines([*figures, Headline("Sequences", n_sequences, "distinct")])


def _notes(attribution: Attribution) -> list[Note]:
    """Which models explain the samples, and what is amiss with their truth."""
    samples, explainer, notes = attribution.samples, attribution.explainer, []
    validation, new = explainer.validation, samples["fold"] == NEW
    if attribution.refits:
        notes.append(Note("A training sample is explained by the model that held it out."))
    elif not new.all():
        text = (
            "By their ids these are training samples, and their predictions are those of `report`. "
            "The models that held them out cannot be refitted, because the classifier is of an "
            "older version or some training samples are absent. The stored model explains them, "
            "so its effects are flattered and its bars may favour the true class."
        )
        notes.append(Note(text, warning=True))
    if not attribution.reproduced:
        text = (
            "The refitted models do not give the predictions of `report`, which are the ones "
            "listed here. The samples, or the software, differ from those of training."
        )
        notes.append(Note(text, warning=True))
    if len(alike := samples.index[new].intersection(validation.predictions.index)):
        text = (
            f"{len(alike):,} samples ({examples(alike)}) have the id of a training sample but are "
            "not known to have its counts, so they count as other samples. If they trained the "
            "model, pass them as they were then, with the same `max_reads`."
        )
        notes.append(Note(text, warning=True))
    if new.any():
        notes.append(Note("Other samples are explained by the stored model."))
    truth = set(samples["truth"].dropna()) if attribution.classes else set()
    if truth and (foreign := foreign_classes(truth, attribution.classes, validation.column)):
        notes.append(Note(f"The classifier has no class for {examples(foreign)}.", warning=True))
    return notes + fit_warnings(explainer.fit)


def _linked(table: pd.DataFrame, menu: Mapping[str, str]) -> pd.DataFrame:
    ids = [Link(name, {"Sample": name}) if name in menu else name for name in table.index]
    table = table.set_axis(pd.Index(ids, object, name="sample-id"))
    return table.dropna(axis="columns", how="all")


def _mistakes(
    attribution: Attribution, decisions: pd.DataFrame, taxa: Taxa, menu: Mapping[str, str]
) -> list[Block]:
    """Each mistake, with what pushed most towards it."""
    wrong = decisions[_wrong(decisions)].drop(columns=["fold", "reason"])
    if not attribution.classes:
        wrong = wrong.head(len(menu))
    found = []
    for name in wrong.index:
        sample = Sample(attribution, taxa, attribution.samples.index.get_loc(name))
        push = sample.by_taxon * (1 if attribution.classes else np.sign(wrong["error"][name]))
        most = push.argmax()
        culprit = taxa.names[most], sample.reads[most], sample.by_taxon[most]
        found.append(culprit if push[most] > 0 else (None, np.nan, np.nan))
    if not found:
        return []
    columns = ["misled most by", "its fraction of reads", "its contribution"]
    data = _linked(wrong.join(pd.DataFrame(found, wrong.index, columns)), menu)
    title = "Misclassified samples" if attribution.classes else "Largest errors"
    return [Table(title, "Click a sample to see all that decided it.", data, most=10)]


def write_explanation(
    output_dir: str | Path,
    attribution: Attribution,
    ranks: pd.DataFrame | None,
    notes: Sequence[Note] = (),
    wanted: Sequence[str] = (),
    max_samples: int = 250,
) -> None:
    """`ranks` names the sequences, and `wanted` lead the menu of samples."""
    names, validation = Names(attribution.table.sequences, ranks), attribution.explainer.validation
    notes = [*_notes(attribution), *notes]
    decisions, taxa = _decisions(attribution), Taxa(attribution, names)
    wanted = [name for name in wanted if name in decisions.index]
    ids = list(dict.fromkeys([*wanted, *decisions.index]))[: max(max_samples, len(wanted))]
    menu = {x[0]: _option(*x) for x in decisions.loc[ids, ["truth", "prediction"]].itertuples()}
    one_sample = _mistakes(attribution, decisions, taxa, menu)
    if len(menu) < len(decisions):
        text = (
            f"The menu holds {len(menu):,} of the {len(decisions):,} samples, mistakes first. Name "
            "others in `sample_ids`, or raise `max_samples`."
        )
        one_sample.append(Note(text))
    one_sample += sample_blocks(attribution, names, taxa, menu)

    headline, sections = driver_sections(attribution, names)
    left_out = dict(attribution.explainer.dropped)
    if (attribution.samples["fold"] != NEW).any():
        left_out |= {name: f"of training: {why}" for name, why in validation.left_out.items()}
    listings = samples_section(attribution.samples, left_out)
    reading = "Each sample that has a prediction, with the fold that held it out."
    everyone = Table("Predictions", reading, _linked(decisions, menu), most=10)
    write_page(
        output_dir,
        f"Explanation of {validation.column}",
        "The sequences, taxa and k-mers behind the model's predictions.",
        [
            Section(
                "Overview", [_counts(attribution), *headline, *notes, *left_out_notes(left_out)]
            ),
            *sections,
            Section("One sample", one_sample),
            Section("Samples", [everyone, *listings.blocks]),
        ],
    )
