"""Refusing a design that no model could be validated on."""

from collections import Counter
from typing import TYPE_CHECKING

import numpy as np

from ..models.predictions import UNASSIGNED
from ..models.weights import groups_per_class
from ..support.errors import examples, require
from .cells import looks_continuous

if TYPE_CHECKING:
    from .design import Design

# Two samples to learn a number from, and two to test on.
LEAST_NUMBERS = 4


def check_learnable(design: "Design") -> None:
    """Raise a ValueError that names the class, group or study at fault."""
    if design.classes:
        _check_classes(design)
    else:
        _check_numbers(design)
    _check_studies(design)


def _lost(design: "Design") -> str:
    reasons = (f"{n:,}, {why}" for why, n in Counter(design.left_out.values()).most_common(3))
    return f" (left out: {'; '.join(reasons)})" if design.left_out else ""


def _check_numbers(design: "Design") -> None:
    sizes = np.bincount(design.target.groups)
    n_groups = sizes.size
    require(
        len(design.ids) >= LEAST_NUMBERS and len(design.ids) - sizes.max() > 1,
        f"The column '{design.column}' has numbers for {len(design.ids):,} samples in {n_groups:,} "
        f"group(s){_lost(design)}. Validating a regressor needs {LEAST_NUMBERS} samples, of "
        "which two are outside the largest group.",
    )


def _check_classes(design: "Design") -> None:
    column, target, lost = design.column, design.target, _lost(design)
    classes = np.array(design.classes)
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


def _check_studies(design: "Design") -> None:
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
