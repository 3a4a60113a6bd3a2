"""`fit-auto`, `predict-samples` and `classify-samples`, on simulated communities."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from rachis import Artifact, Metadata
from rachis.plugins import kmer_embed
from scipy import linalg, sparse
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import PredefinedSplit, cross_val_predict

from browser import MARKUP, open_page
from helpers import (
    column,
    mutate,
    random_dna,
    reads_artifact,
    revcomp,
    sequences_artifact,
    table_artifact,
    toy_model,
)
from q2_kmer_embed.evaluation.design import DesignColumns
from q2_kmer_embed.evaluation.measures import measure
from q2_kmer_embed.learning.auto import fit as fitting
from q2_kmer_embed.learning.auto import predict as predicting
from q2_kmer_embed.learning.auto.attribution import attribute_samples
from q2_kmer_embed.learning.auto.blend import fit_blend
from q2_kmer_embed.learning.auto.fit import fit_auto
from q2_kmer_embed.learning.auto.predict import predict_samples
from q2_kmer_embed.learning.auto.profiles import profile
from q2_kmer_embed.learning.auto.records import LinearModel, SequenceClassifier
from q2_kmer_embed.learning.auto.representations import Representer
from q2_kmer_embed.models.calibration import softmax
from q2_kmer_embed.models.predictions import probabilities_of
from q2_kmer_embed.sequences.batch import NamedSequences, SequenceBatch
from q2_kmer_embed.sequences.counts import entries
from q2_kmer_embed.sequences.samples import join_table
from q2_kmer_embed.support import memory, storage

_rng = np.random.default_rng(1)
_ancestor = random_dna(_rng, 400)
GENES = [mutate(_rng, _ancestor, 0.06) for _ in range(40)]
AMPLICONS = [gene[100:300] for gene in GENES]
MODEL = toy_model(_rng, GENES, k=6)


def cohort(seed, n=48, effect=2.5, depth=2000, classes="ab"):
    """Counts of the genes, in which each class has more of five, and the labels."""
    rng = np.random.default_rng(seed)
    y = np.arange(n) % len(classes)
    logs = rng.normal(size=(n, len(GENES))) + effect * (np.arange(len(GENES)) // 5 == y[:, None])
    counts = rng.multinomial(depth, softmax(logs))
    ids = [f"{seed}.{i:03}" for i in range(n)]
    return pd.DataFrame(counts, ids), pd.Series(np.array(list(classes))[y], ids, name="label")


def as_samples(counts, texts=AMPLICONS, prefix="f"):
    names = tuple(f"{prefix}{i}" for i in range(len(texts)))
    sequences = NamedSequences(names, SequenceBatch.of(texts))
    return join_table(counts.index, names, sparse.csr_array(counts.to_numpy()), sequences)


def fit(counts, labels, texts=AMPLICONS, **options):
    return fit_auto(as_samples(counts, texts), DesignColumns(labels), MODEL, **{"cv": 2, **options})


def predicted(classifier, samples, **options):
    return probabilities_of(predict_samples(classifier, samples, **options)[0])


@pytest.fixture(scope="module")
def classifier():
    return fit(*cohort(0, classes="abc"))


@pytest.fixture(scope="module")
def every_part(classifier):
    """The classifier with a part for every representation, whatever the blend chose."""
    counts, labels = cohort(0, classes="abc")
    profiles, _ = profile(as_samples(counts), 1)
    representer, _ = Representer.for_training(MODEL, profiles, 1)
    y = labels.factorize()[0]
    alone = fit_blend(profiles, y, np.arange(len(y)), representer, 0).alone
    parts = tuple(part for model in alone.values() for part in model.parts)
    assert len({part.representation.name for part in parts}) == 7
    faint = tuple(replace(part, coefficients=part.coefficients / 20) for part in parts)
    return replace(classifier, blend=LinearModel(faint, np.arange(3.0)), kmer_model=MODEL)


def test_reported_accuracy_is_that_of_predicting_with_a_classifier_of_the_other_fold():
    counts, labels = cohort(1, effect=0.7)
    classifier = fit(counts, labels)
    validated = classifier.validation.predictions
    held_out = validated["fold"] == 1
    expected = predicted(fit(counts[~held_out], labels), as_samples(counts[held_out]))
    assert np.allclose(probabilities_of(validated[held_out]), expected, atol=1e-3)
    assert np.ptp(expected) > 0.3

    table = profile(as_samples(counts), 1)[0].table.counts
    forest, folds = RandomForestClassifier(random_state=0), PredefinedSplit(validated["fold"])
    votes = cross_val_predict(forest, table, labels, cv=folds, method="predict_proba")
    found = classifier.comparison.loc["random forest", "auc"]
    assert found == pytest.approx(roc_auc_score(labels, votes[:, 1]))


def test_noise_scores_at_chance_and_groups_stop_a_leak():
    subjects, labels = cohort(2, n=40, effect=0)
    counts = pd.concat([subjects.add(i).rename(lambda name, i=i: f"{name}-{i}") for i in range(3)])
    groups = pd.Series([name[:-2] for name in counts.index], counts.index, name="subject")
    columns = DesignColumns(groups.map(labels), groups)
    grouped = fit_auto(as_samples(counts), columns, MODEL, cv=3)
    assert grouped.comparison.loc["blend", "auc"] == pytest.approx(0.5, abs=0.2)
    assert fit(counts, columns.labels, cv=3).comparison.loc["blend", "auc"] > 0.85


def test_result_depends_on_neither_threads_nor_order_nor_strand(classifier):
    counts, labels = cohort(0, classes="abc")
    turned = [revcomp(text) if i % 2 else text for i, text in enumerate(AMPLICONS)]
    other = fit(counts.iloc[::-1, ::-1], labels, turned[::-1], n_jobs=2, cv=3)
    new = as_samples(cohort(3, n=6, effect=0.5)[0])
    assert np.allclose(predicted(other, new), predicted(classifier, new), atol=1e-4)


def test_comparison_has_every_representation_and_control(classifier):
    auc = classifier.comparison["auc"]
    assert set(auc.index) == {
        *classifier.members.index,
        *("blend", "ICO", "random forest", "depth alone"),
    }
    assert len(classifier.members) == 8
    assert auc["depth alone"] == pytest.approx(0.5, abs=0.1)
    assert auc.drop("depth alone").min() > 0.85


@pytest.mark.parametrize(
    ("texts", "depth", "flag"),
    [
        ([revcomp(text) for text in AMPLICONS], 2000, "no"),
        ([gene[100:200] for gene in GENES], 2000, "shorter reads"),
        (GENES, 2000, "longer reads"),
        ([gene[200:400] for gene in GENES], 2000, "part of the amplicon"),
        ([gene[101:301] for gene in GENES], 2000, "other sequences"),
        (AMPLICONS, 300, "fewer reads"),
        (AMPLICONS, 2**34, "more reads"),
    ],
)
def test_new_cohort_is_flagged_and_predicted(classifier, texts, depth, flag):
    counts, labels = cohort(4, n=30, depth=depth, classes="abc")
    table, stats = predict_samples(classifier, as_samples(counts, texts, prefix="other"))
    assert all(flag in found.split(", ") for found in stats["unlike_training"])
    assert set(stats["predicted_by"]) == {"blend" if flag == "no" else "transfer"}
    assert measure(table.assign(truth=labels)).balanced_accuracy > 0.85


def test_sequences_far_longer_than_the_amplicon_are_judged_within_it(rng, classifier):
    counts, labels = cohort(4, n=9, classes="abc")
    operons = [gene + random_dna(rng, 6000) for gene in GENES]
    table, stats = predict_samples(classifier, as_samples(counts, operons))
    assert measure(table.assign(truth=labels)).balanced_accuracy > 0.85
    assert not stats["unlike_training"].str.contains("another region").any()
    with pytest.raises(ValueError, match="share almost no k-mers"):
        predict_samples(classifier, as_samples(counts, [text[400:] for text in operons]))


def mixed_cohort():
    """Usual samples, short ones, an unrelated one and an empty one."""
    counts = cohort(5, n=6, effect=0.5)[0]
    texts = [*AMPLICONS, *(text[:120] for text in AMPLICONS), random_dna(_rng, 200)]
    blocks = linalg.block_diag(counts[:3], counts[3:], [[2000], [0]])
    return as_samples(pd.DataFrame(blocks, [*counts.index, "alien", "empty"]), texts)


def test_a_sample_is_predicted_alike_alone_and_after_storage(every_part, tmp_path):
    samples = mixed_cohort()
    table, stats = predict_samples(every_part, samples)
    assert stats["predicted_by"].tolist() == ["blend"] * 3 + ["transfer"] * 3 + ["none"] * 2
    assert table.loc["alien", "prediction"] == "Unassigned"
    assert stats.loc["empty", "kmer_status"] == "dropped: no reads"
    assert not stats.isna().any(axis=None)
    storage.save(every_part, tmp_path)
    stored = storage.load(SequenceClassifier, tmp_path)
    alone = [predicted(stored, samples.take([row]))[0] for row in range(6)]
    assert np.allclose(alone, probabilities_of(table)[:6], atol=1e-5)
    forced = predict_samples(every_part, samples, new_study=True)[1]
    assert forced["predicted_by"].tolist() == ["transfer"] * 6 + ["none"] * 2


@pytest.mark.parametrize("size", [1, 3])
def test_batches_change_no_prediction(every_part, monkeypatch, size):
    samples = mixed_cohort().take([7, 6, 0, 1, 2, 3, 4, 5])
    whole = predict_samples(every_part, samples)
    monkeypatch.setattr(predicting, "_BATCH", size)
    for found, expected in zip(predict_samples(every_part, samples), whole, strict=True):
        pd.testing.assert_frame_equal(found, expected, atol=1e-5)
    with pytest.raises(ValueError, match="Nothing is left: 1 dropped: no reads"):
        predict_samples(every_part, samples.take([0]))
    with pytest.raises(ValueError, match=r"such as alien\) share almost no k-mers"):
        predict_samples(every_part, samples.take([0, 1]))


def test_an_explanation_that_cannot_fit_is_refused(classifier, monkeypatch):
    monkeypatch.setattr(memory, "free_memory", lambda: 1000)
    with pytest.raises(ValueError, match="Explaining 8 samples would need"):
        attribute_samples(classifier, mixed_cohort(), {}, 1)


def test_contributions_remainder_and_intercept_add_up_to_the_scores(every_part):
    samples = mixed_cohort().take([6, 0, 3, 7, 1, 4])
    found, _ = attribute_samples(every_part, samples, {}, 1)
    table = predict_samples(every_part, samples)[0].drop("alien")
    assert found.table.ids == tuple(table.index)
    sums = [found.contributions[entries(found.table.counts, row)].sum(axis=0) for row in range(4)]
    total = sums + found.remainder + found.intercept
    assert np.allclose(total, found.scores, atol=1e-3)
    assert np.allclose(softmax(total), probabilities_of(table), atol=1e-4)


def test_the_enriched_sequences_get_the_credit(classifier):
    counts, labels = cohort(6, n=12, classes="abc")
    found, _ = attribute_samples(classifier, as_samples(counts[labels == "b"]), {}, 1)
    credit = np.bincount(found.table.counts.indices, found.contributions[:, 1])
    best = found.table.sequences.take(np.argsort(-credit)[:5]).ids
    assert len(set(best) & {"f5", "f6", "f7", "f8", "f9"}) >= 4


@pytest.mark.parametrize("texts", [AMPLICONS, [revcomp(text) for text in AMPLICONS]])
def test_kmers_are_spelled_as_the_sequences_have_them(classifier, texts):
    found, _ = attribute_samples(classifier, as_samples(cohort(6, n=6)[0], texts), {}, 1)
    kmers = [kmer for terms in found.blocks if terms.merges_strands for kmer in terms.kmers]
    joined = " ".join(texts)
    assert kmers and all(kmer in joined for kmer in kmers)


def test_another_marker_is_learned_without_the_model_and_refused_by_other_classifiers(classifier):
    rng = np.random.default_rng(7)
    texts = [random_dna(rng, 200) for _ in GENES]
    counts, labels = cohort(7, n=20)
    other = fit_auto(as_samples(counts, texts), DesignColumns(labels), cv=2)
    assert "fit the k-mer model poorly" in other.notes[0]
    assert "pseudo-OTUs" not in other.members.index
    assert other.comparison.loc["blend", "auc"] > 0.9
    with pytest.raises(ValueError, match="share almost no k-mers"):
        predict_samples(classifier, as_samples(counts, texts))


@pytest.mark.parametrize("counts", [[[5]] * 4, [[0.5, 0], [0, 2.5], [1.5, 0], [0, 0.1]]])
def test_the_smallest_studies_give_finite_results(counts):
    labels = pd.Series(list("abab"), list("wxyz"), name="label")
    counts = pd.DataFrame(counts, labels.index)
    small = fit(counts, labels, AMPLICONS[: counts.shape[1]], cv=5)
    assert np.isfinite(small.comparison.to_numpy()).all()
    assert np.isfinite(predicted(small, as_samples(counts, AMPLICONS[: counts.shape[1]]))).all()


def test_bad_labels_and_too_large_a_job_are_refused_before_counting(monkeypatch):
    monkeypatch.setattr(fitting, "profile", None)
    counts, labels = cohort(8, n=8)
    with pytest.raises(ValueError, match="not in the metadata"):
        fit(counts, labels[1:])
    with pytest.raises(ValueError, match="only one class"):
        fit(counts, labels.replace("b", "a"))
    with pytest.raises(ValueError, match="Nothing is left"):
        fit(counts * 0, labels)
    monkeypatch.setattr(memory, "free_memory", lambda: 10**6)
    with pytest.raises(ValueError, match=r"8 samples would need .* Lower n_jobs"):
        fit(counts, labels)


def test_damaged_records_are_refused(classifier):
    part, transfer = classifier.blend.parts[0], classifier.transfer
    for record, damage in [
        (part, {"centre": part.centre[1:]}),
        (part, {"coefficients": part.coefficients * np.nan}),
        (classifier.blend, {"intercept": np.zeros(2)}),
        (transfer, {"levels": transfer.levels[1:]}),
        (transfer.kmers, {"codes": transfer.kmers.codes[::-1]}),
        (classifier, {"transfer": replace(transfer, y=transfer.y + 1)}),
    ]:
        with pytest.raises(ValueError, match=r"must|do not match"):
            replace(record, **damage)


def test_reads_and_tables_through_the_framework_and_the_report():
    counts, labels = cohort(9, n=12, depth=200, classes=MARKUP[:2])
    # The second class is three times as deep.
    counts[1::2] *= 3
    reads = {name: np.repeat(AMPLICONS, row).tolist() for name, row in counts.iterrows()}
    reads |= {"blank": [], "tiny": ["ACGT"]}
    labels = column({**labels, "blank": MARKUP[0], "tiny": MARKUP[1], "absent": MARKUP[0]})
    demultiplexed = reads_artifact(reads)
    model = Artifact.import_data("KmerEmbeddingModel", MODEL)
    fitted = kmer_embed.pipelines.classify_samples(
        demultiplexed, labels, model=model, cv=2, max_reads=1000
    )
    fitted.classifier.validate()
    left_out = fitted.classifier.view(SequenceClassifier).validation.left_out
    assert left_out == {"blank": "no reads", "tiny": "no k-mers"}

    predict = kmer_embed.methods.predict_samples
    features = sequences_artifact({f"f{i}": text for i, text in enumerate(AMPLICONS)})
    from_table = predict(fitted.classifier, features, table_artifact(counts.add_prefix("f")))
    from_reads = predict(fitted.classifier, demultiplexed)
    tables = [found.predictions.view(pd.DataFrame) for found in (from_table, from_reads)]
    pd.testing.assert_frame_equal(*tables, atol=1e-5)
    assert from_reads.stats.view(Metadata).id_count == 14
    with pytest.raises(ValueError, match="max_reads=50 conflicts"):
        predict(fitted.classifier, demultiplexed, max_reads=50)

    with open_page(fitted.report) as page:
        assert "Depth alone tells the classes apart" in page.text
        assert {"blend", "random forest"} <= set(page.chart_text("models-on-the-same-folds"))
        assert "lasso" in page.chart_text("shares-of-the-blend")
