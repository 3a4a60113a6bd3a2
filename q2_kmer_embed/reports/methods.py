"""A methods paragraph for a paper, from what a validation records."""

from importlib.metadata import version

import pandas as pd

from .. import __version__
from ..evaluation.permutation import N_PERMUTATIONS
from ..evaluation.results import Validation
from ..models.predictions import assigned
from .accuracy import counted
from .estimates import listed
from .page import Facts, Note, Section
from .peers import peer_definitions

_REFERENCES = {
    "Bolyen et al. 2019": "Nature Biotechnology 37:852–857. doi:10.1038/s41587-019-0209-9",
    "DeLong et al. 1988": "Biometrics 44:837–845. doi:10.2307/2531595",
    "DerSimonian and Laird 1986": (
        "Controlled Clinical Trials 7:177–188. doi:10.1016/0197-2456(86)90046-2"
    ),
    "Ding et al. 2015": "BMC Bioinformatics 16:323. doi:10.1186/s12859-015-0753-3",
    "Friedman et al. 2010": "Journal of Statistical Software 33:1–22. doi:10.18637/jss.v033.i01",
    "McDonald et al. 2012": "The ISME Journal 6:610–618. doi:10.1038/ismej.2011.139",
    "Woloszynek et al. 2019": (
        "PLOS Computational Biology 15:e1006721. doi:10.1371/journal.pcbi.1006721"
    ),
    "Pedregosa et al. 2011": "Journal of Machine Learning Research 12:2825–2830",
}
_MOST_CLASSES_NAMED = 8


def folds_sentence(validation: Validation) -> str:
    if validation.study_column is not None:
        return (
            f"Each of the {validation.n_folds:,} studies ('{validation.study_column}') was held "
            "out in turn, and predicted by a model that was fitted on the others alone."
        )
    stratified = ", stratified by class" if validation.classes else ""
    column = validation.group_column
    grouping = "" if column is None else f", with all samples of one '{column}' in the same fold"
    return (
        f"The samples were dealt into {validation.n_folds} folds{stratified}{grouping} "
        f"(random_state {validation.random_state}), and each fold was predicted by a model that "
        "was fitted on the other folds alone."
    )


def _samples(validation: Validation) -> list[str]:
    table = validation.predictions
    sizes = table["truth"].value_counts().sort_index()
    if not validation.classes:
        mix = f"from {sizes.index[0]:.4g} to {sizes.index[-1]:.4g}"
    elif len(sizes) > _MOST_CLASSES_NAMED:
        mix = f"{len(sizes):,} classes of {sizes.min():,} to {sizes.max():,} samples"
    else:
        mix = "; ".join(f"{name}: {n:,}" for name, n in sizes.items())
    groups = ""
    if validation.group_column is not None:
        groups = f", in {table['fold_group'].nunique():,} groups of '{validation.group_column}'"
    sentences = [f"We predicted '{validation.column}' ({mix}) for {len(table):,} samples{groups}."]
    if validation.left_out:
        reasons = counted(pd.Series(validation.left_out), most=3)
        sentences.append(f"We left out {len(validation.left_out):,} more ({reasons}).")
    if validation.protocol is not None and "reads" in validation.protocol:
        low, middle, high = validation.protocol["reads"].quantile([0, 0.5, 1])
        sentences.append(f"The samples had {low:,.0f} to {high:,.0f} reads (median {middle:,.0f}).")
    return sentences


def _statistics(validation: Validation) -> list[str]:
    if validation.classes:
        measures = "the balanced accuracy and the area under the ROC curve (DeLong et al. 1988)"
        unassigned = "counted as wrong in the balanced accuracy and left out of the area"
    else:
        measures = "the mean absolute error and Spearman's correlation"
        unassigned = "left out of these measures"
    grouped = validation.group_column is not None
    sentences = [
        f"We measured {measures}, with 95% intervals from "
        f"{'cluster-robust ' if grouped else ''}variances that were doubled because the folds "
        "train on each other."
    ]
    if validation.study_column is not None:
        sentences.append(
            "Each measure was taken within each study, and summarised by a random-effects model "
            "(DerSimonian and Laird 1986)."
        )
    if n := int((~assigned(validation.predictions)).sum()):
        sentences.append(f"Samples that got no prediction ({n:,}) were {unassigned}.")
    sentences.append(
        f"The one-sided p-value is from {N_PERMUTATIONS} permutations of the labels within folds"
        f"{', between whole groups and within each group,' if grouped else ''} against the fixed "
        "held-out predictions, with the null distribution's variance doubled likewise."
    )
    if others := [*(f"the {name}" for name in validation.peers), *validation.controls]:
        sentences.append(f"On the same folds we compared the model with {listed(others)}.")
        sentences += peer_definitions(validation.peers)
    if validation.covariates is not None and not validation.covariates.columns.empty:
        names = listed([f"'{name}'" for name in validation.covariates])
        sentences.append(
            f"We also fitted ridge regressions on {names}, with and without the model's held-out "
            "prediction, and took the paired difference as the microbiome's gain."
        )
    return sentences


def methods_section(validation: Validation) -> Section:
    software = (
        f"The statistics were computed by q2-kmer-embed {__version__}, a plugin of QIIME 2 (Bolyen "
        f"et al. 2019), with NumPy {version('numpy')}, SciPy {version('scipy')} and scikit-learn "
        f"{version('scikit-learn')} (Pedregosa et al. 2011)."
    )
    sentences = [*_samples(validation), *validation.methods, folds_sentence(validation)]
    text = " ".join([*sentences, *_statistics(validation), software])
    cited = {name: source for name, source in _REFERENCES.items() if name in text}
    provenance = "`qiime tools citations` gives the learner's own references from this report."
    return Section("Methods", [Note(text), Facts(cited), Note(provenance)])
