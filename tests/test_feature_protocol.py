"""Depth and trimming stay out of the features, and out of the lasso and DectICO."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import rachis
from rachis.plugins import kmer_embed
from scipy import sparse

from helpers import (
    as_table,
    column,
    frame,
    mutate,
    page_text,
    random_dna,
    reads_artifact,
    revcomp,
    sequences_artifact,
    table_artifact,
    toy_model,
)
from q2_kmer_embed import DectICO, Lasso
from q2_kmer_embed.evaluation.classifier import FeatureLearner, fit_classifier, labelled, predict
from q2_kmer_embed.evaluation.design import DesignColumns
from q2_kmer_embed.evaluation.measures import AUC, held_out
from q2_kmer_embed.evaluation.records import FeatureClassifier
from q2_kmer_embed.evaluation.results import DEPTH
from q2_kmer_embed.models.predicting import FEW_READS, OTHER_COMMUNITY
from q2_kmer_embed.representations.records import FeatureMatrix, count_matrix
from q2_kmer_embed.representations.space import IcoSettings
from q2_kmer_embed.representations.transforms import COMMON_DEPTH, CommonDepth

methods = kmer_embed.methods
Y = np.arange(60) % 2
PROFILE = np.geomspace(1, 1e-3, 120)


def draw(rng, depths, effect=1.0, profile=PROFILE):
    weights = profile * rng.lognormal(0, 0.5, (Y.size, profile.size))
    weights[Y == 1, 20:30] *= effect
    return rng.multinomial(depths, weights / weights.sum(axis=1, keepdims=True))


def matrix(counts):
    ids, names = (tuple(f"x{i:03}" for i in range(size)) for size in counts.shape)
    return count_matrix(ids, names, sparse.csr_array(counts))


def fit(features, estimator=Lasso, transform=COMMON_DEPTH, min_reads=None):
    columns = DesignColumns(pd.Series(np.where(Y, "b", "a"), features.ids, name="label"))
    learner = FeatureLearner(estimator(), features, transform)
    return fit_classifier(learner, labelled(features, columns, min_reads), 2, 0, 1)[0]


@pytest.fixture(scope="module")
def fitted():
    return fit(matrix(draw(np.random.default_rng(0), 20_000, effect=5)))


def test_the_transform_is_the_mean_over_many_rarefactions(rng):
    counts = sparse.csr_array(draw(rng, 4000)[:5].astype(float))
    learned = CommonDepth.fit(counts, 1000, 100)
    draws = rng.binomial(counts.toarray().astype(int), 0.25, (4000, *counts.shape))
    found = learned.transform(counts, np.full(5, 4000.0))
    np.testing.assert_allclose(found, np.log1p(draws).mean(axis=0), atol=0.04)

    shallow = rng.binomial(counts.toarray().astype(int), 0.05, (400, *counts.shape))
    shallow = sparse.csr_array(shallow.reshape(-1, counts.shape[1]).astype(float))
    corrected = learned.transform(shallow, shallow.sum(axis=1))
    np.testing.assert_allclose(corrected.mean(axis=0), found.mean(axis=0), atol=0.08)


@pytest.mark.parametrize("estimator", [Lasso, DectICO])
def test_depth_is_not_learned_but_is_named(estimator, rng):
    features = matrix(draw(rng, np.where(Y, 1000, 4000)))
    default, ratios = (fit(features, estimator, x).validation for x in (COMMON_DEPTH, "clr"))
    assert AUC(default.predictions).value < 0.65 < 0.8 < AUC(ratios.predictions).value
    assert AUC(held_out(default, default.controls[DEPTH])).value == 1


def test_new_samples_are_predicted_alike_at_any_depth(fitted, rng):
    counts = draw(rng, 20_000, effect=5)
    tables = [counts, 2 * counts, rng.binomial(counts, 0.05)]
    whole, doubled, shallow = (predict(fitted, matrix(x))["prediction"] for x in tables)
    assert doubled.equals(whole) and (shallow == np.where(Y, "b", "a")).mean() > 0.9


def test_near_empty_and_foreign_samples_are_unassigned(fitted, rng):
    counts = [draw(rng, 100)[0], draw(rng, 20_000, profile=PROFILE[::-1])[0], draw(rng, 20_000)[0]]
    table = predict(fitted, matrix(np.array(counts)))
    assert table["prediction"].tolist() == ["Unassigned", "Unassigned", "a"]
    assert table["reason"].tolist()[:2] == [FEW_READS, OTHER_COMMUNITY]


def test_vectors_far_from_training_or_from_few_reads_are_unassigned(rng):
    ids, names = (tuple(f"x{i}" for i in range(size)) for size in (60, 30))
    values = (rng.normal(size=(60, 30)) + Y[:, None]).astype(np.float32)
    protocol = pd.DataFrame({"reads": 9000.0}, list(ids))
    features = FeatureMatrix(ids, names, values, IcoSettings(4, "none", None), protocol=protocol)
    classifier = fit(features)
    values[0] += 6
    protocol.iloc[1] = 200
    reasons = predict(classifier, features)["reason"]
    assert reasons.dropna().to_dict() == {"x0": OTHER_COMMUNITY, "x1": FEW_READS}


def test_a_few_mislabelled_training_samples_vouch_for_no_others(rng):
    ids, names = (tuple(f"x{i}" for i in range(size)) for size in (60, 30))
    values = (rng.normal(size=(60, 30)) + Y[:, None]).astype(np.float32)
    values[:2] += 6
    features = FeatureMatrix(ids, names, values, IcoSettings(4, "none", None))
    reasons = predict(fit(features), features)["reason"]
    assert reasons.dropna().to_dict() == dict.fromkeys(["x0", "x1"], OTHER_COMMUNITY)


def test_ico_of_a_shallow_study_does_not_teach_its_depth(rng):
    gene = random_dna(rng, 100)
    genes = [mutate(rng, gene, 0.2) for _ in range(200)]
    reads = {f"s{i:02}": rng.choice(genes, 100 if y else 400).tolist() for i, y in enumerate(Y)}
    ico = methods.compute_ico(**as_table(reads), kmer_size=4).ico
    features = ico.view(FeatureMatrix)
    labels = column({name: "ab"[len(own) == 100] for name, own in reads.items()})
    default, paper = (
        AUC(frame(methods.fit_dectico(ico, labels, cv=2, transform=x).predictions)).value
        for x in (COMMON_DEPTH, "clr")
    )
    assert default < 0.7 < 0.9 < paper
    for inputs in (as_table(reads), {"sequences": reads_artifact(reads)}):
        own, rarefied = (
            methods.compute_ico(**inputs, kmer_size=4, max_reads=x).ico.view(FeatureMatrix)
            for x in (None, 100)
        )
        np.testing.assert_array_equal(own.thinned, rarefied.values)
        np.testing.assert_allclose(own.values, features.values, atol=1e-6)
        assert rarefied.thinned is None


def test_failed_libraries_are_left_out_unless_they_are_wanted(rng):
    features = matrix(draw(rng, np.where(np.arange(60) == 7, 40, 5000), effect=5))
    assert fit(features).validation.left_out == {"x007": "fewer than 500 reads"}
    assert not fit(features, min_reads=1).validation.left_out


def test_proportions_and_classes_without_a_common_feature_are_refused(fitted, rng):
    counts = draw(rng, 5000)
    for job in (fit, lambda features: predict(fitted, features)):
        with pytest.raises(ValueError, match="holds proportions"):
            job(matrix(counts / 5000))
    apart = np.hstack([counts * Y[:, None], counts * (1 - Y[:, None])])
    with pytest.raises(ValueError, match=r"no feature in common.*classify-samples"):
        fit(matrix(apart))


def test_a_lasso_lists_its_panel_and_views_as_its_estimator(rng):
    names = [f"f{i:03}" for i in range(PROFILE.size)]
    counts = pd.DataFrame(draw(rng, 5000, effect=5), [f"s{i}" for i in range(60)], names)
    dna = {name: random_dna(rng, 30) for name in names}
    lineages = pd.DataFrame({"Taxon": [f"k__Life; g__{x}" for x in names]}, names)
    result = kmer_embed.pipelines.classify_lasso(
        table_artifact(counts),
        column(dict(zip(counts.index, np.where(Y, "b", "a"), strict=True))),
        cv=2,
        sequences=sequences_artifact(dna),
        taxonomy=rachis.Artifact.import_data(
            "FeatureData[Taxonomy]", lineages.rename_axis("Feature ID")
        ),
    )
    record, text = result.classifier.view(FeatureClassifier), page_text(result.report)
    best = record.names[record.model.selected[record.model.times_chosen.argmax()]]
    assert dna[best] in text and f"g__{best}" in text and "folds of 2" in text
    assert "Friedman et al. 2010" in text and "common depth of 5,000" in text

    expected = frame(methods.predict(result.classifier, table_artifact(counts)).predictions)
    viewed = result.classifier.view(Lasso).predict_proba(counts[list(record.names)])
    np.testing.assert_allclose(viewed, expected[["p_a", "p_b"]], atol=1e-6)
    with pytest.raises(ValueError, match="view it as Lasso"):
        result.classifier.view(DectICO)


@pytest.fixture(scope="module")
def study():
    rng = np.random.default_rng(3)
    gene = random_dna(rng, 130)
    # Organisms differ in length, which is no difference of trimming.
    genes = [mutate(rng, gene[:60] + gene[60 + i % 3 :], 0.03) for i in range(12)]
    shares = rng.dirichlet(np.ones(12), 8)
    reads = {f"s{i}": rng.choice(genes, 60, p=p).tolist() for i, p in enumerate(shares)}
    model = rachis.Artifact.import_data("KmerEmbeddingModel", toy_model(rng, genes, 6))
    return SimpleNamespace(reads=reads, model=model)


def with_twin(reads, change):
    return reads | {"twin": list(map(change, reads["s0"]))}


@pytest.mark.parametrize("change", [lambda x: x[:-1], lambda x: x[1:], lambda x: revcomp(x[10:-3])])
def test_a_sample_equals_its_differently_trimmed_twin(study, change):
    reads = with_twin(study.reads, change)
    for inputs in (as_table(reads), {"sequences": reads_artifact(reads)}):
        table, stats = map(frame, methods.count_kmers(**inputs))
        assert table.loc["twin"].equals(table.loc["s0"]) and stats["shared_stretch"].min() > 90


def test_samples_that_are_trimmed_alike_or_exempted_are_counted_whole(study):
    mixed = with_twin(study.reads, lambda x: x[3:])
    for reads, options in [(study.reads, {}), (mixed, {"shared_stretch": False})]:
        stats = frame(methods.count_kmers(reads_artifact(reads), **options).stats)
        expected = {name: sum(len(x) - 5 for x in own) for name, own in reads.items()}
        assert stats["kmers"].to_dict() == expected and "shared_stretch" not in stats


def test_shards_and_later_samples_get_the_same_stretch(study):
    reads = reads_artifact(with_twin(study.reads, lambda x: x[4:]))
    options = {"model": study.model, "pooling": "log"}
    embedding = methods.embed_samples(reads, **options).embedding
    sharded = kmer_embed.pipelines.profile_reads(reads, n_shards=2, ico_kmer_size=3, **options)
    assert frame(sharded.embedding).equals(frame(embedding))
    assert frame(sharded.ico).equals(frame(methods.compute_ico(reads, kmer_size=3).ico))

    later = reads_artifact({"s0": [x[:-2] for x in study.reads["s0"]]})
    alone = methods.embed_samples(later, model=study.model, reference=embedding).embedding
    assert frame(alone).loc["s0"].equals(frame(embedding).loc["twin"])
    counted = frame(methods.count_kmers(later, reference=embedding).kmer_table).loc["s0"]
    assert counted.equals(frame(sharded.kmer_table).loc["s0", counted.index])


def test_a_kmer_table_knows_its_reads_and_refuses_another_trimming(study):
    def table(length):
        reads = {name: [x[:length] for x in own] for name, own in study.reads.items()}
        return methods.count_kmers(**as_table(reads), kmer_size=4).kmer_table

    labels = column({name: "ab"[i % 2] for i, name in enumerate(study.reads)})
    classifier = methods.fit_lasso(table(120), labels, cv=2).classifier
    record = classifier.view(FeatureClassifier)
    assert record.validation.protocol.to_numpy().tolist() == [[60, 120]] * 8
    with pytest.raises(ValueError, match=r"About 119 bases.*and 120 in training"):
        methods.predict(classifier, table(119))
    # Version 1 has no scope, and predicts whatever it is given.
    old = predict(replace(record, scope=None), table(119).view(FeatureMatrix))
    assert old["reason"].isna().all()
