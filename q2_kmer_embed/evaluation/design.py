"""From metadata columns to the design of a study: its target, groups, studies and covariates."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from ..models.predictions import UNASSIGNED
from ..models.target import Target
from ..models.weights import groups_per_class
from ..support.errors import examples, require
from .cells import looks_continuous, read_labels, read_numbers


@dataclass(frozen=True, eq=False)
class Design:
    """The samples to learn from, sorted by id so that no result depends on the input's order.

    `rows` has each sample's position in the input. Without groups or duplicates each sample is a
    group of its own, and `group_names` is None. `left_out` says why each other input sample is not
    here, and `notes` are sentences for the report.
    """

    ids: tuple[str, ...]
    rows: np.ndarray
    target: Target
    column: str
    group_column: str | None
    group_names: np.ndarray | None
    study_column: str | None
    study_names: np.ndarray | None
    covariates: pd.DataFrame | None
    left_out: dict[str, str]
    notes: tuple[str, ...] = ()

    @property
    def classes(self) -> tuple[str, ...]:
        return self.target.classes

    def subset(self, rows: np.ndarray) -> "Design":
        """Some of the samples as one study, whose `rows` are positions in this design."""
        return replace(
            self,
            ids=tuple(self.ids[row] for row in rows),
            rows=rows,
            target=replace(self.target.take(rows), study=None),
            group_names=None if self.group_names is None else self.group_names[rows],
            study_column=None,
            study_names=None,
            covariates=None,
        )


@dataclass(frozen=True, eq=False)
class DesignColumns:
    """The user's columns (named series of text or numbers, by sample id) and how to read them.

    `numeric` says that `labels` are numbers to predict, not classes.
    """

    labels: pd.Series
    groups: pd.Series | None = None
    missing_samples: str = "error"
    keep_spellings: bool = False
    study: pd.Series | None = None
    covariates: pd.DataFrame | None = None
    numeric: bool = False

    def _names(
        self, column: pd.Series, ids: Sequence[str], classes: Sequence[str] = ()
    ) -> tuple[dict[str, str], dict[str, str]]:
        names, left_out = read_labels(
            column, ids, self.missing_samples, self.keep_spellings, classes
        )
        require(names, f"None of the samples has a value in the column '{column.name}'.")
        return names, left_out

    def known(self, ids: Sequence[str], classes: Sequence[str] = ()) -> tuple[dict, dict[str, str]]:
        """The label or number of each id that has one, and why each other id has none.

        This suits a cohort that is only evaluated: its labels need only be spelled like `classes`.
        """
        if self.numeric:
            return read_numbers(self.labels, ids, self.missing_samples, must_vary=False)
        return self._names(self.labels, ids, classes)

    def cells(
        self, ids: Sequence[str], classes: Sequence[str] = ()
    ) -> tuple[pd.DataFrame, dict[str, str]]:
        """The `truth`, and any `fold_group` and `study`, of the ids that have them all."""
        truth, left_out = self.known(ids, classes)
        cells = pd.DataFrame({"truth": pd.Series(truth)})
        for name, column in {"fold_group": self.groups, "study": self.study}.items():
            if column is not None:
                names, lacking = self._names(column, cells.index.tolist())
                cells, left_out = (
                    cells.join(pd.Series(names, name=name), how="inner"),
                    left_out | lacking,
                )
        return cells, left_out

    def match(
        self,
        ids: Sequence[str],
        dropped: Mapping[str, str] | None = None,
        contents: Sequence[object] | None = None,
    ) -> Design:
        """The design of the samples `ids`, or a ValueError if they cannot be learned from.

        `dropped` says why samples were lost earlier; those that are in `ids` are left out too.
        Samples with equal `contents` are duplicates, unless that is None.
        """
        dropped = dict(dropped or {})
        remaining = [name for name in ids if name not in dropped]
        causes = "; ".join(f"{n:,} with {why}" for why, n in Counter(dropped.values()).items())
        require(
            remaining,
            f"Nothing is left to learn from: {causes}. Check the input, or lower min_reads.",
        )
        cells, left_out = self.cells(remaining)
        cells = cells.sort_index()
        notes = _keep_groups_within_studies(cells, self.groups)
        if contents is not None:
            cells, copies, note = _join_duplicates(cells, pd.Series(contents, ids, object))
            left_out, notes = left_out | copies, notes + note

        classes, y = (), cells["truth"].to_numpy()
        if not self.numeric:
            y, names = pd.factorize(y, sort=True)
            classes = tuple(names)
        group_names, study_names = (
            cells[x].to_numpy() if x in cells else None for x in ("fold_group", "study")
        )
        groups = pd.factorize(cells.index if group_names is None else group_names, sort=True)[0]
        study = None if study_names is None else pd.factorize(study_names, sort=True)[0]
        design = Design(
            ids=tuple(cells.index),
            rows=pd.Index(ids).get_indexer(cells.index),
            target=Target(y, classes, groups, study),
            column=str(self.labels.name),
            group_column=None if self.groups is None else str(self.groups.name),
            group_names=group_names,
            study_column=None if self.study is None else str(self.study.name),
            study_names=study_names,
            covariates=self._covariates(cells.index.tolist()),
            left_out=dict(sorted((dropped | left_out).items())),
            notes=notes,
        )
        if self.numeric:
            read_numbers(self.labels, design.ids)
            _check_numbers(design)
        else:
            _check_classes(design)
        _check_studies(design)
        return design

    def _covariates(self, ids: list[str]) -> pd.DataFrame | None:
        """Columns of numbers or of text, in which any cell may be missing."""
        if self.covariates is None:
            return None
        require(
            not any(self.labels.equals(column) for _, column in self.covariates.items()),
            f"The covariates include '{self.labels.name}', which is what is predicted. Name the "
            "others in covariate_columns.",
        )
        columns = {}
        for name, column in self.covariates.items():
            texts = read_labels(
                column.astype(object), ids, self.missing_samples, self.keep_spellings
            )[0]
            cells = pd.Series(texts, ids, object)
            numbers = pd.to_numeric(cells, errors="coerce")
            columns[name] = numbers if numbers.count() == cells.count() else cells
        return pd.DataFrame(columns).rename_axis("sample-id")


def _keep_groups_within_studies(cells: pd.DataFrame, groups: pd.Series | None) -> tuple[str, ...]:
    """Studies often number their subjects alike, so a name in two studies is two groups."""
    if groups is None or "study" not in cells:
        return ()
    n_studies = cells.groupby("fold_group")["study"].transform("nunique")
    shared = cells.loc[n_studies > 1, "fold_group"].unique()
    cells.loc[n_studies > 1, "fold_group"] += " in " + cells["study"]
    if not shared.size:
        return ()
    return (
        f"Some values of '{groups.name}' occur in several studies ({examples(shared)}), and were "
        "taken as different groups. If they are the same, the studies are not independent, and "
        "the accuracy is too high.",
    )


def _join_duplicates(
    cells: pd.DataFrame, contents: pd.Series
) -> tuple[pd.DataFrame, dict[str, str], tuple[str, ...]]:
    """Put copies of one sample into one group, and leave out those in another study."""
    contents = contents[cells.index].dropna()
    copies = contents[contents.duplicated(keep=False)]
    if copies.empty:
        return cells, {}, ()
    first = copies.index.to_series().groupby(copies).transform("first")
    sets = [" = ".join(names.index) for _, names in first.groupby(first)]
    note = f"Some samples are identical ({examples(sets)}), and were never on both sides of a fold."
    left_out = {}
    if "study" in cells:
        abroad = cells.loc[first.index, "study"].to_numpy() != cells.loc[first, "study"].to_numpy()
        left_out = ("a copy of " + first[abroad] + ", in another study").to_dict()
        cells, first = cells.drop(left_out), first[~abroad]
    names = cells.get("fold_group", cells.index.to_series())
    distinct = pd.Index(names.unique())
    edges = distinct.get_indexer(names[first.index]), distinct.get_indexer(names[first])
    graph = sparse.csr_array((np.ones(len(first)), edges), (len(distinct),) * 2)
    joined = connected_components(graph, directed=False)[1][distinct.get_indexer(names)]
    return cells.assign(fold_group=names.groupby(joined).transform("first")), left_out, (note,)


def _lost(design: Design) -> str:
    reasons = (f"{n:,}, {why}" for why, n in Counter(design.left_out.values()).most_common(3))
    return f" (left out: {'; '.join(reasons)})" if design.left_out else ""


def _check_numbers(design: Design) -> None:
    n_groups = design.target.groups.max() + 1
    require(
        len(design.ids) >= 4 and n_groups > 1,
        f"The column '{design.column}' has numbers for {len(design.ids):,} samples in {n_groups:,} "
        f"group(s){_lost(design)}. Validating a regressor needs four samples and two groups.",
    )


def _check_classes(design: Design) -> None:
    column, classes, target, lost = (
        design.column,
        np.array(design.classes),
        design.target,
        _lost(design),
    )
    require(
        len(classes) > 1,
        f"The column '{column}' has only one class among these samples, '{classes[0]}'{lost}. "
        "A classifier needs two or more.",
    )
    require(
        not looks_continuous(target.values),
        f"The column '{column}' looks continuous: it has {len(classes):,} different numbers "
        f"({examples(classes)}). Predict it with `qiime kmer-embed regress-samples`, or bin it "
        "into named classes.",
    )
    require(
        UNASSIGNED not in design.classes,
        f"The column '{column}' has a class '{UNASSIGNED}', which is what a sample without a "
        "prediction is called. Rename that class, or empty its cells to leave it out.",
    )
    way_out = "Merge such a class with another, or empty its cells to leave it out."
    single = classes[np.bincount(target.y) == 1]
    require(
        not len(single),
        f"These classes of '{column}' have only one sample{lost}: {examples(single)}. "
        f"A class needs one sample to learn from and one to test on. {way_out}",
    )
    confined = classes[groups_per_class(target.y, target.groups) == 1]
    unit = f"'{design.group_column}'" if design.group_column else "set of identical samples"
    require(
        not len(confined),
        f"These classes of '{column}' are found in only one {unit}{lost}: "
        f"{examples(confined)}. A class needs one group to learn from and one to test on. "
        f"{way_out}",
    )


def _check_studies(design: Design) -> None:
    target, column = design.target, design.study_column
    if target.study is None:
        return
    require(
        target.study.any(),
        f"The column '{column}' names only one study among these samples{_lost(design)}. Leave "
        "`study` out to validate within it.",
    )
    if not design.classes:
        return
    confined = np.array(design.classes)[groups_per_class(target.y, target.study) == 1]
    require(
        not confined.size,
        f"These classes of '{design.column}' are found in only one '{column}': "
        f"{examples(confined)}. With that study held out, they could not be learned. Leave "
        "those samples out, or leave `study` out.",
    )
    require(
        groups_per_class(target.study, target.y).max() > 1,
        f"Each '{column}' has only one class of '{design.column}', so no model could tell the "
        "classes from the studies. Add a study that has several classes.",
    )
