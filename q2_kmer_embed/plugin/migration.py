"""Bringing the records of an older format version up to today's, as they load.

A step takes one stored record, after the records within it, and returns what stands for it now.
docs/formats.md describes the versions.
"""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ..models.community import Community
from ..models.settings import Settings
from ..models.target import Target
from ..representations.protocol import Protocol, usual_lengths
from ..sequences.codes import decode
from ..support.storage import Stored

# How often version 1 took the logarithm of k-mers of each size. It also centred those of 8-mers.
_LOGS = {8: 1, 9: 2, 13: 1}
# It took samples down to half and up to twice the training depths to be like the training samples.
_DEPTH_SLACK = 2


def _predictions(table: pd.DataFrame) -> pd.DataFrame:
    table = table.rename(columns={"group": "fold_group"})
    probabilities = table.columns.str.startswith("p_")
    unassigned = (table["prediction"] == "Unassigned") & ("p_Unassigned" not in table)
    table.loc[unassigned, probabilities] = np.nan
    reasons = pd.Series("no features of the training samples", table.index).where(unassigned)
    table.insert(1 + probabilities.sum(), "reason", reasons)
    return table


def _representation(old: Stored, kmer_model: Stored | None) -> Stored:
    plain = {"normalised": False}
    match old.name:
        case "Kmers":
            return Stored(
                "Kmers", {"k": old["k"], "codes": old["codes"], "logs": _LOGS[old["k"]]} | plain
            )
        case "Sequences":
            return Stored("Sequences", old.fields | plain | {"logs": 2})
        case "PseudoOtus":
            return Stored("NearestCentroids", old.fields | plain | {"model": kmer_model})
    return Stored("EmbeddedKmers", old.fields | {"model": kmer_model})


def _part(representation: Stored, coefficients: np.ndarray, kmer_model: Stored | None) -> Stored:
    if representation.fields.get("k") == 8:
        # Centring a sample's logarithms has the effect of centring their coefficients.
        coefficients = coefficients - coefficients.mean(axis=0)
    return Stored(
        "Part",
        {
            "representation": _representation(representation, kmer_model),
            "coefficients": coefficients,
        },
    )


def _training_set(transfer: Stored, totals: np.ndarray, classes: tuple[str, ...]) -> Stored:
    """Version 1 kept only rounded counts of long k-mers, so those stand in for sequences."""
    kmers, counts, n = transfer["kmers"], sparse.csr_array(totals), len(totals)
    fields = {
        "ids": tuple(map(str, range(n))),
        "target": Target(transfer["y"], classes, transfer["groups"]),
        "reads": _reads(transfer),
        "bases": np.frombuffer("".join(decode(kmers["codes"], kmers["k"])).encode(), np.uint8),
        "lengths": np.full(kmers["codes"].size, kmers["k"]),
        "counts": counts.data,
        "columns": counts.indices,
        "row_ends": counts.indptr,
    }
    return Stored("TrainingSet", fields)


def _reads(transfer: Stored) -> np.ndarray:
    """The depths that the kept counts were scaled to. Of a large study only some were kept."""
    reads, n = transfer["measures"]["reads"].to_numpy(), transfer["y"].size
    return (reads if reads.size == n else np.full(n, np.median(reads))).clip(
        *transfer["kmers"]["depths"]
    )


def _sequence_model(old: Stored) -> Stored:
    """The blend was linear, so it is today's kind of model with other parts."""
    blend, transfer, validation = old["blend"], old["transfer"], old["validation"]
    measures, kmers, settings = transfer["measures"], transfer["kmers"], Settings()
    classes = tuple(x.removeprefix("p_") for x in validation["predictions"] if x.startswith("p_"))
    totals = np.expm1(np.maximum(transfer["levels"] - np.float32(0.5), 0) / 10)
    # These k-mers add nothing to the scores, and only tell which samples are familiar.
    parts = [_part(kmers, np.zeros((kmers["codes"].size, len(classes)), np.float32), None)]
    parts += [
        _part(x["representation"], x["coefficients"], old["kmer_model"]) for x in blend["parts"]
    ]
    least_reads = measures["reads"].quantile(0.02) / _DEPTH_SLACK
    linear = {
        "protocol": Protocol(
            depth=_DEPTH_SLACK * measures["reads"].max(),
            read_lengths=usual_lengths(measures["read_length"].to_numpy()),
        ),
        "parts": tuple(parts),
        "intercept": blend["intercept"]
        - sum(x["centre"] @ x["coefficients"] for x in blend["parts"]),
        "depths": np.array([least_reads]),
        "shifts": np.zeros((1, len(classes))),
        "community": Community.fit(
            totals, _reads(transfer), transfer["y"], settings.least_familiarity
        ),
    }
    model = {
        "settings": settings,
        "linear": Stored("LinearModel", linear),
        "training": _training_set(transfer, totals, classes),
        "least_reads": least_reads,
        "max_reads": old["max_reads"],
        "can_refit": False,
    }
    ids = validation["predictions"].index
    validation.fields["protocol"] = measures[["reads", "read_length"]].set_axis(ids)
    validation.fields["notes"] += old["notes"]
    places = pd.Index(decode(kmers["codes"], kmers["k"]), name="k-mer")
    tables = {
        "Models on the same folds": old["comparison"],
        "Members of the blend": old["members"],
        "Training samples": measures.set_axis(ids),
        "K-mers along the amplicon": pd.DataFrame({"position": transfer["positions"]}, places),
    }
    return Stored(
        "SequenceModel",
        {"model": Stored("SampleModel", model), "validation": validation, "tables": tables},
    )


def _from_version_1(record: Stored) -> Stored:
    fields: dict[str, Any] = record.fields
    match record.name:
        case "Predictions":
            fields["table"] = _predictions(fields["table"])
        case "Validation":
            fields["predictions"] = _predictions(fields["predictions"])
        case "Stats" | "ShardProfile":
            key = "table" if record.name == "Stats" else "stats"
            fields[key] = fields[key].rename(columns={"status": "kmer_status"})
        case "SequenceClassifier":
            return _sequence_model(record)
    return record


def _from_version_2(record: Stored) -> Stored:
    if record.name == "SampleModel":
        # A refitted model has logarithms, as the stored one does.
        record["settings"].fields["threshold_factor"] = None
    return record


def migrate(record: Stored, version: int) -> Stored:
    steps = {1: _from_version_1, 2: _from_version_2}
    return steps[version](record) if version in steps else record
