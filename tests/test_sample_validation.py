"""The validation of the sample classifier: leaks, samples without a prediction, and its report."""

import numpy as np
import pandas as pd
import pytest
from communities import (
    AMPLICONS,
    accuracy,
    artifacts,
    as_reads,
    auc,
    cohort,
    cut,
    merged,
    read_as,
    validated,
)
from rachis import Metadata
from rachis.plugins.kmer_embed import methods, pipelines, visualizers

from browser import MARKUP, open_page
from helpers import column, frame, page_text, reads_artifact, revcomp
from q2_kmer_embed.evaluation.measures import balanced_accuracy
from q2_kmer_embed.evaluation.records import SequenceModel
from q2_kmer_embed.evaluation.results import DEPTH
from q2_kmer_embed.models.predicting import FEW_READS, OTHER_COMMUNITY
from q2_kmer_embed.reports.classifier import write_report


def repeated(counts, labels, times, noise=0):
    """Each sample so many times, with the labels and the subjects."""
    copies = pd.concat((counts + noise * i).add_suffix(f"-{i}", axis=0) for i in range(times))
    subjects = pd.Series([name[:-2] for name in copies.index], copies.index, name="subject")
    return copies, subjects.map(labels).rename("label"), subjects


def test_noise_scores_at_chance_and_groups_stop_a_leak():
    counts, labels, subjects = repeated(*cohort(2, n=40, effect=0), times=3, noise=1)
    grouped = validated(counts, labels, subjects).validation.predictions
    assert auc(grouped) == pytest.approx(0.5, abs=0.2)
    assert auc(validated(counts, labels).validation.predictions) > auc(grouped) + 0.15


def test_duplicates_stay_in_one_fold_and_the_first_screen_names_them(tmp_path):
    counts, labels, subjects = repeated(*cohort(2, n=40, effect=0), times=2)
    fitted = validated(counts, labels)
    table = fitted.validation.predictions
    assert set(table["fold"].groupby(subjects).nunique()) == {1}
    assert auc(table) == pytest.approx(0.5, abs=0.2)
    write_report(tmp_path, fitted)
    text = page_text(tmp_path)
    assert text.index("2.000-0 = 2.000-1") < text.index("Confusion matrix")
    assert "No groups were given" in text and "None" not in text


@pytest.mark.parametrize("raw", [False, True])
def test_duplicates_are_found_although_their_subsamples_differ(raw):
    counts, labels, subjects = repeated(*cohort(2, n=8, depth=300), times=2)
    inputs = {"sequences": reads_artifact(as_reads(counts))} if raw else artifacts(counts)
    fitted = methods.fit_auto(**inputs, metadata=column(labels), max_reads=150, compare=False, cv=2)
    groups = frame(fitted.predictions)["fold_group"]
    assert groups.to_dict() == (subjects + "-0").to_dict()
    stored = fitted.classifier.view(SequenceModel)
    assert stored.model.linear.protocol.depth == 150
    assert "subsampled to 150 reads" in " ".join(stored.validation.methods)


def test_a_sample_that_would_not_be_predicted_is_unassigned_in_validation_too(tmp_path):
    counts, labels = cohort(3, n=40)
    junk = counts[:1].floordiv(50).assign(**{"G" * 200: 5000})
    other_marker = read_as(counts[1:2], [text[::-1] for text in AMPLICONS])
    fitted = validated(merged(junk, other_marker, counts[2:]), labels)
    table = fitted.validation.predictions
    assert table["reason"].dropna().to_dict() == {"3.000": FEW_READS, "3.001": OTHER_COMMUNITY}
    assert table["prediction"][:2].tolist() == ["Unassigned"] * 2
    assert balanced_accuracy(table) == pytest.approx(accuracy(table, labels))
    write_report(tmp_path, fitted)
    assert "2 of 40 samples got no prediction" in page_text(tmp_path)


def test_the_first_screen_says_that_the_classes_were_trimmed_differently(tmp_path):
    counts, labels = cohort(3, n=30, effect=0)
    apart = merged(counts[::2], read_as(counts[1::2], cut(100, 299)))
    write_report(tmp_path, validated(apart, labels))
    first_screen = page_text(tmp_path).split("Confusion matrix")[0]
    assert "200 bases in a and 199 in b" in first_screen
    assert "Disjoint features alone tell the classes apart" in first_screen


def test_paired_reads_count_once_and_both_mates_are_used():
    def pairs(seed):
        counts, labels = cohort(seed, n=16, depth=600, effect=3)
        # Only the second mate tells the classes apart.
        forward = as_reads(read_as(cohort(seed, n=16, depth=600, effect=0)[0], cut(0, 150)))
        reverse = as_reads(read_as(counts, list(map(revcomp, cut(400, 550)))))
        return reads_artifact(forward, reverse), labels

    reads, labels = pairs(0)
    classifier = methods.fit_auto(reads, column(labels), cv=2, compare=False).classifier
    reads, labels = pairs(1)
    found = methods.predict_samples(classifier, reads)
    assert accuracy(frame(found.predictions), labels) > 0.9
    assert set(found.stats.view(Metadata).to_dataframe()["usable_reads"]) == {600}


def test_reads_and_tables_through_the_framework_and_the_reports():
    counts, labels = cohort(9, n=16, depth=[200, 600], classes=MARKUP[:2])
    reads = reads_artifact(as_reads(counts) | {"blank": [], "tiny": ["ACGT"]})
    labels = column({**labels, "blank": MARKUP[0], "tiny": MARKUP[1], "absent": MARKUP[0]})
    fitted = pipelines.classify_samples(reads, labels, cv=2, max_reads=1000, compare=False)
    fitted.classifier.validate()
    validation = fitted.classifier.view(SequenceModel).validation
    assert validation.left_out == {"blank": "no reads", "tiny": "fewer than 50 reads"}

    from_table = methods.predict_samples(fitted.classifier, **artifacts(counts))
    from_reads = methods.predict_samples(fitted.classifier, reads)
    table = frame(from_reads.predictions).drop(["blank", "tiny"]).loc[counts.index]
    np.testing.assert_allclose(table.iloc[:, 1], frame(from_table.predictions).iloc[:, 1], 1e-4)
    assert from_reads.stats.view(Metadata).id_count == 18
    with pytest.raises(ValueError, match="max_reads=50 conflicts"):
        methods.predict_samples(fitted.classifier, reads, max_reads=50)

    text = page_text(visualizers.evaluate_predictions(from_reads.predictions, labels).visualization)
    assert "2 of 18 samples got no prediction" in text and "tiny" in text
    with open_page(fitted.report) as page:
        assert "Depth alone tells the classes apart" in page.text
        assert {"this model", DEPTH} <= set(page.chart_text("models-on-the-same-folds"))
        assert set(MARKUP[:2]) <= set(page.chart_text("confusion-matrix"))


@pytest.mark.parametrize(
    ("effect", "verdict"),
    [(0, "do not show that the microbiome adds to diet"), (2.5, "microbiome adds to what diet")],
)
def test_the_report_says_whether_the_microbiome_adds_to_a_covariate(rng, effect, verdict):
    diet = np.arange(120) % 2
    y = diet ^ (rng.random(120) < 0.25)
    follows_diet = 2 * np.outer(diet, np.arange(40) >= 30)
    counts, labels = cohort(4, y=y, effect=effect, offset=follows_diet)
    cells = {"diet": np.array(["meat", "plants"])[diet], "unused": rng.random(120)}
    covariates = Metadata(pd.DataFrame(cells, counts.index.rename("id")))
    fitted = pipelines.classify_samples(
        **artifacts(counts),
        metadata=column(labels),
        covariates=covariates,
        covariate_columns=["diet"],
        compare=False,
        cv=3,
    )
    assert auc(frame(fitted.predictions)) > 0.6
    text = page_text(fitted.report)
    assert verdict in text and "unused" not in text
