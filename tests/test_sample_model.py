"""What the sample classifier's answers do not depend on, and how they add up."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from communities import AMPLICONS, accuracy, cohort, cut, fit, merged, predict, read_as, validated
from scipy.special import softmax

from helpers import random_dna, revcomp
from q2_kmer_embed.evaluation import samples as validating
from q2_kmer_embed.models import predicting
from q2_kmer_embed.models.community import Community
from q2_kmer_embed.models.predicting import Predictor, predict_samples
from q2_kmer_embed.models.predictions import probabilities_of
from q2_kmer_embed.models.sample_model import SampleModel
from q2_kmer_embed.models.settings import Settings
from q2_kmer_embed.sequences.counts import entries
from q2_kmer_embed.sequences.readers import as_samples
from q2_kmer_embed.support import memory, storage


@pytest.fixture(scope="module")
def model():
    return fit(*cohort(0, classes="abc"))


@pytest.fixture(scope="module")
def mixed():
    """Usual samples, shallow ones, short ones, an unrelated one and an empty one."""
    counts = cohort(5, n=6, effect=0.5, depth=[2000, 700])[0]
    alien = {random_dna(np.random.default_rng(0), 200): [2000, 0]}
    short = read_as(counts[3:], cut(100, 230))
    return merged(counts[:3], short, pd.DataFrame(alien, ["alien", "empty"]))


def test_new_samples_are_classified(model):
    counts, labels = cohort(4, n=60, classes="abc")
    table = predict(model, counts)
    assert accuracy(table, labels) > 0.9
    assert list(table) == ["prediction", "p_a", "p_b", "p_c", "reason"]
    assert table["reason"].isna().all()


def test_reported_accuracy_is_that_of_predicting_with_a_model_of_the_other_folds():
    counts, labels = cohort(1, effect=0.8)
    table = validated(counts, labels).validation.predictions
    held_out = table["fold"] == 1
    expected = predict(fit(counts[~held_out], labels[~held_out]), counts[held_out])
    np.testing.assert_allclose(table["p_a"][held_out], expected["p_a"], atol=1e-3)
    assert np.ptp(expected["p_a"]) > 0.3


def test_the_model_depends_on_neither_threads_nor_folds_nor_order_nor_strand(model):
    counts, labels = cohort(0, classes="abc")
    turned = [revcomp(text) if i % 2 else text for i, text in enumerate(AMPLICONS)]
    other = validated(read_as(counts, turned).iloc[::-1, ::-1], labels, n_jobs=2, cv=2).model
    new = cohort(3, n=6, effect=0.5)[0]
    for found in (predict(other, new), predict(model, read_as(new, turned))):
        pd.testing.assert_frame_equal(found, predict(model, new), atol=1e-4)


def test_a_sample_is_predicted_alike_alone_and_after_storage(model, mixed, tmp_path):
    table, stats = predict_samples(model, as_samples(mixed))
    routes = [predicting.STORED, predicting.SHORTER, "none"]
    assert stats["predicted_by"].tolist() == np.repeat(routes, [3, 3, 2]).tolist()
    assert table["prediction"][6:].tolist() == ["Unassigned"] * 2
    assert not stats.isna().any(axis=None)
    storage.save(model, tmp_path)
    stored = storage.load(SampleModel, tmp_path)
    alone = pd.concat(predict(stored, mixed.iloc[[row]]) for row in (0, 1, 2, 3, 4, 5, 7))
    np.testing.assert_allclose(
        probabilities_of(alone), probabilities_of(table.drop("alien")), atol=1e-5
    )


@pytest.mark.parametrize("size", [1, 3])
@pytest.mark.parametrize("step", [1, -1])
def test_batches_change_no_prediction(model, mixed, monkeypatch, size, step):
    samples = as_samples(mixed[::step])
    whole = predict_samples(model, samples)
    monkeypatch.setattr(predicting, "_BATCH", size)
    for found, expected in zip(predict_samples(model, samples), whole, strict=True):
        pd.testing.assert_frame_equal(found, expected, atol=1e-5)


def test_contributions_and_the_baseline_add_up_to_the_scores(model, mixed):
    samples, table = as_samples(mixed[:6]), predict(model, mixed[:6])
    routes = list(Predictor(model).routes(samples))
    assert len(routes) == 2
    for route in routes:
        linear, profiles = route.linear, route.profiles
        contributions = linear.attribute(profiles)
        sums = [contributions[entries(profiles.counts, row)].sum(axis=0) for row in range(3)]
        total = sums + linear.baseline(profiles.reads)
        np.testing.assert_allclose(total, linear.scores(profiles)[0], atol=1e-3)
        expected = probabilities_of(table)[route.rows]
        np.testing.assert_allclose(softmax(total, axis=1), expected, atol=1e-4)


def test_the_enriched_sequences_get_the_credit(model):
    counts, labels = cohort(6, n=60, classes="abc")
    samples = as_samples(counts)
    (route,) = Predictor(model).routes(samples)
    contributions = route.profiles.counts.copy()
    contributions.data = route.linear.attribute(route.profiles)[:, 1]
    table = pd.DataFrame(contributions.toarray(), counts.index, samples.sequences.ids)
    credit = table[labels == "b"].mean() - table[labels != "b"].mean()
    assert len(set(credit.nlargest(5).index) & set(AMPLICONS[5:10])) >= 4


def test_new_study_refits_a_model_that_still_classifies(model):
    counts, labels = cohort(4, n=30, classes="abc")
    table = predict(model, counts, new_study=True)
    assert accuracy(table, labels) > 0.85
    assert not np.allclose(table["p_a"], predict(model, counts)["p_a"], atol=1e-3)


@pytest.mark.parametrize("labels", [list("abab"), [1.0, 2.0, 2.0, 4.0]])
@pytest.mark.parametrize(
    "counts", [[[5]] * 4, [[500.5, 0], [0, 250.5], [150.5, 0], [0, 400.25]]], ids=["same", "apart"]
)
def test_the_smallest_studies_give_finite_results(counts, labels):
    labels = pd.Series(labels, list("wxyz"), name="label")
    counts = pd.DataFrame(counts, labels.index, AMPLICONS[: len(counts[0])])
    small = validated(counts, labels, cv=5)
    assert len(small.validation.predictions) == 4
    assert np.isfinite(predict(small.model, counts).iloc[:, 1:3]).all(axis=None)


def test_bad_labels_and_too_large_a_job_are_refused_before_the_work(monkeypatch):
    counts, labels = cohort(8, n=8)
    monkeypatch.setattr(validating, "fit_samples", None)
    with pytest.raises(ValueError, match=r"Nothing is left .* 8 with no reads"):
        validated(counts * 0, labels)
    monkeypatch.setattr(memory, "free_memory", lambda: 10**4)
    with pytest.raises(ValueError, match=r"8 samples would need .* Lower n_jobs"):
        validated(counts, labels)
    monkeypatch.setattr(validating, "as_table", None)
    with pytest.raises(ValueError, match="not in the metadata"):
        validated(counts, labels[1:])
    with pytest.raises(ValueError, match="only one class"):
        validated(counts, labels.replace("b", "a"))


def test_damaged_records_are_refused(model):
    linear, training = model.linear, model.training
    part, gene_map = linear.parts[0], linear.protocol.gene_map
    for record, damage in [
        (part, {"coefficients": part.coefficients[1:]}),
        (part, {"coefficients": part.coefficients * np.nan}),
        (part.representation, {"codes": part.representation.codes[::-1]}),
        (gene_map, {"positions": gene_map.positions[1:]}),
        (gene_map, {"positions": -gene_map.positions}),
        (linear, {"intercept": np.zeros(2)}),
        (linear, {"shifts": linear.shifts[1:]}),
        (training, {"columns": training.columns + 1}),
        (training, {"bases": training.bases[1:]}),
        (model, {"training": replace(training, target=replace(training.target, classes=()))}),
    ]:
        with pytest.raises(ValueError, match=r"must|needs|do not match"):
            replace(record, **damage)


def test_training_labels_that_are_no_class_are_refused(model):
    target = model.training.target
    with pytest.raises(ValueError, match=r"must|needs|do not match"):
        replace(model.training, target=replace(target, y=target.y + 1))


def test_a_rare_type_of_one_class_is_not_taken_for_another_community(rng):
    """The type is 4% of its class, but only 1% of all samples."""
    strata = np.repeat(np.arange(4), 100)
    totals = rng.poisson(5 + 500 * (strata[:, None] == np.arange(50) // 10)).astype(float)
    rare = [310, 335, 360, 385]
    totals[rare] = np.roll(totals[rare], 10, axis=1)
    reads = 5 * totals.sum(axis=1)
    community = Community.fit(totals, reads, strata, Settings.least_familiarity)
    familiarity = community.familiarity(totals, reads)
    assert familiarity[rare].max() < Settings.least_familiarity * np.median(familiarity)
    assert np.count_nonzero(familiarity[rare] < community.least) <= 1
