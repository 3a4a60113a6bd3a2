"""Training on several studies, and predicting a cohort from another laboratory."""

import numpy as np
import pandas as pd
import pytest
from communities import (
    AMPLICONS,
    GENES,
    N_GENES,
    accuracy,
    artifacts,
    auc,
    cohort,
    cut,
    fit,
    merged,
    predict,
    read_as,
    validated,
)
from rachis import Metadata
from rachis.plugins.kmer_embed import methods, pipelines, visualizers

from helpers import column, frame, page_text, sequences_artifact
from q2_kmer_embed.atlas.records import Atlas
from q2_kmer_embed.evaluation.records import SequenceModel
from q2_kmer_embed.evaluation.results import CAREFUL_FOREST, LOG_RIDGE
from q2_kmer_embed.models.predicting import WHOLE_GENES, predict_samples
from q2_kmer_embed.sequences.readers import as_samples


def studies(case_shares, effect=1.5, texts=None, n=40, depths=None):
    """A merged table in which each laboratory has its own bias; its labels; its studies."""
    tables, labels = [], []
    for seed, share in enumerate(case_shares):
        bias = np.random.default_rng(100 + seed).normal(scale=0.7, size=N_GENES)
        y, depth = (np.arange(n) < share * n).astype(int), depths[seed] if depths else 2000
        counts, own = cohort(seed, effect=effect, depth=depth, y=y, offset=bias)
        tables.append(read_as(counts, texts[seed] if texts else AMPLICONS))
        labels.append(own)
    counts = merged(*tables)
    return counts, pd.concat(labels), ("lab" + counts.index.to_series().str[0]).rename("lab")


def areas(table):
    """The AUC in each held-out study that has both classes."""
    return [auc(rows) for _, rows in table.groupby("fold") if rows["truth"].nunique() > 1]


@pytest.fixture(scope="module")
def atlas():
    return methods.build_atlas(sequences_artifact(dict(enumerate(GENES)))).atlas


def test_studies_of_any_trimming_and_depth_are_held_out_in_turn():
    texts = [AMPLICONS, cut(100, 250), cut(110, 330)]
    counts, labels, study = studies([0.5, 0.3, 0.6], texts=texts, depths=[1000, 9000, 3000])
    fitted = pipelines.classify_samples(
        **artifacts(counts), metadata=column(labels), study=column(study, "lab"), cv=2
    )
    table = frame(fitted.predictions)
    assert table["fold"].to_dict() == study.to_dict()
    assert "Unassigned" not in set(table["prediction"])
    assert min(areas(table)) > 0.9
    validation = fitted.classifier.view(SequenceModel).validation
    assert {CAREFUL_FOREST, LOG_RIDGE} <= set(validation.peers)
    transfer = validation.transfer
    assert transfer.shape == (3, 3) and (transfer > 0.8).all(axis=None)
    text = page_text(fitted.report)
    assert "Each of the 3 studies was predicted" in text and "From one study to another" in text
    assert "largely follows the study" not in text and "differ in read length" not in text


def test_labels_that_follow_only_the_study_score_at_chance():
    counts, labels, study = studies([0.1, 0.9, 0.2, 0.8], effect=0, n=80)
    fitted = validated(counts, labels, study=study)
    assert np.mean(areas(fitted.validation.predictions)) == pytest.approx(0.5, abs=0.12)
    # Nor may the stored model tell the studies of many cases from those of few.
    assert auc(predict(fit(counts, labels), counts), labels) > 0.8
    means = predict(fitted.model, counts)["p_b"].groupby(study).mean()
    assert np.ptp(means) < 0.2


def test_a_study_of_one_class_is_predicted_and_does_not_mislead():
    counts, labels, study = studies([0.5, 0.5, 0, 1])
    table = validated(counts, labels, study=study).validation.predictions
    assert table["fold"].nunique() == 4 and table["p_a"].notna().all()
    assert min(areas(table)) > 0.9


def test_one_complete_study_is_enough_to_give_finite_results():
    counts, labels, study = studies([0.5, 0, 1], n=12)
    table = validated(counts, labels, study=study).validation.predictions
    assert np.isfinite(table["p_a"]).all()


def test_studies_of_different_regions_meet_in_the_atlas(atlas):
    counts, labels, study = studies([0.5] * 3, texts=[cut(0, 200), cut(350, 550), cut(0, 200)])
    fitted = pipelines.classify_samples(
        **artifacts(counts),
        metadata=column(labels),
        study=column(study, "lab"),
        atlas=atlas,
        compare=False,
    )
    table = frame(fitted.predictions)
    assert "Unassigned" not in set(table["prediction"])
    assert min(areas(table)) > 0.9
    assert "covered different regions" in page_text(fitted.report).split("Confusion matrix")[0]


def test_a_cohort_of_another_region_is_predicted_through_the_atlas(atlas):
    model = fit(*cohort(0), atlas=atlas.view(Atlas))
    counts, labels = cohort(1, n=30)
    table, stats = predict_samples(model, as_samples(read_as(counts, cut(350, 550))))
    assert set(stats["predicted_by"]) == {WHOLE_GENES}
    assert table["reason"].str.contains("another region").all()
    assert accuracy(table, labels) > 0.9


def test_different_regions_of_a_marker_without_an_atlas_are_refused():
    counts, labels, study = studies([0.5] * 2, texts=[cut(0, 200), cut(350, 550)], n=8)
    with pytest.raises(ValueError, match=r"different regions.*build-atlas"):
        validated(counts, labels, study=study)


@pytest.fixture(scope="module")
def classifier():
    counts, labels = cohort(0, n=500, effect=0.9)
    return methods.fit_auto(**artifacts(counts), metadata=column(labels), compare=False).classifier


def predicted(classifier, counts, **options):
    return frame(methods.predict_samples(classifier, **artifacts(counts), **options).predictions)


def test_known_controls_or_recentring_take_out_a_cohorts_offset(classifier):
    counts, labels = cohort(1, n=200, effect=0.9, offset=1.3 * (np.arange(N_GENES) // 5 == 1))
    known = labels.where((labels == "a") & (np.arange(200) < 20))
    plain, recentred, anchored = (
        predicted(classifier, counts, **options)
        for options in ({}, {"recentre": True}, {"known": column(known)})
    )
    before, best = accuracy(plain, labels), accuracy(recentred, labels)
    assert best > before + 0.1
    assert accuracy(anchored, labels) > before + 2 / 3 * (best - before)
    assert auc(plain, labels) == pytest.approx(auc(anchored, labels))
    no_test = anchored["reason"].str.contains("no test of the model")
    assert no_test.to_dict() == known.notna().to_dict()
    with pytest.raises(ValueError, match="Choose one"):
        predicted(classifier, counts, recentre=True, known=column(known))


def test_known_samples_are_not_scored(classifier):
    counts, labels = cohort(1, n=40, effect=0.9)
    known = column(labels.iloc[:7])
    predictions = methods.predict_samples(classifier, **artifacts(counts), known=known).predictions
    text = page_text(visualizers.evaluate_predictions(predictions, column(labels)).visualization)
    assert "Samples left out: 7" in text
    assert "known when predicting" in text


def test_a_threshold_gives_its_specificity_on_new_samples(classifier):
    counts, labels = cohort(2, n=600, effect=0.9)
    for specificity in (0.6, 0.95):
        table = predicted(classifier, counts, positive_class="b", specificity=specificity)
        found = np.mean(table["prediction"][labels == "a"] != "b")
        assert found == pytest.approx(specificity, abs=0.1 if specificity < 0.9 else 0.05)
    with pytest.raises(ValueError, match="go together"):
        predicted(classifier, counts, specificity=0.9)


def test_predictions_and_stats_merge_with_a_studys_metadata(classifier):
    counts, labels = cohort(3, n=4)
    found = methods.predict_samples(classifier, **artifacts(counts))
    own = pd.DataFrame(dict.fromkeys(["group", "status", "study"], labels)).rename_axis("id")
    merged_metadata = Metadata(own).merge(*(output.view(Metadata) for output in found))
    assert merged_metadata.id_count == 4
