"""From metadata columns to the design of a study: its target, groups, studies and covariates."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..models.target import Target
from ..support.errors import require
from .cells import read_covariate, read_labels, read_numbers
from .grouping import groups_within_studies, with_duplicates
from .learnable import check_learnable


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
                cells = cells.join(pd.Series(names, name=name), how="inner")
                left_out |= lacking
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
        group_column = None if self.groups is None else str(self.groups.name)
        cells, _, notes = groups_within_studies(cells.sort_index(), group_column)
        if contents is not None:
            cells, copies, note = with_duplicates(cells, pd.Series(contents, ids, object))
            left_out, notes = left_out | copies, notes + note

        classes, y = (), cells["truth"].to_numpy()
        if not self.numeric:
            y, names = pd.factorize(y, sort=True)
            classes = tuple(names)
        group_names = cells["fold_group"].to_numpy() if "fold_group" in cells else None
        study_names = cells["study"].to_numpy() if "study" in cells else None
        groups = pd.factorize(cells.index if group_names is None else group_names, sort=True)[0]
        study = None if study_names is None else pd.factorize(study_names, sort=True)[0]
        design = Design(
            ids=tuple(cells.index),
            rows=pd.Index(ids).get_indexer(cells.index),
            target=Target(y, classes, groups, study),
            column=str(self.labels.name),
            group_column=group_column,
            group_names=group_names,
            study_column=None if self.study is None else str(self.study.name),
            study_names=study_names,
            covariates=self._covariates(cells.index.tolist()),
            left_out=dict(sorted((dropped | left_out).items())),
            notes=notes,
        )
        if self.numeric:
            # Refuses a number that is constant among the samples that are left.
            read_numbers(self.labels, design.ids)
        check_learnable(design)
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
        columns = {
            name: read_covariate(column, ids, self.missing_samples, self.keep_spellings)
            for name, column in self.covariates.items()
        }
        return pd.DataFrame(columns).rename_axis("sample-id")
