"""The scikit-learn estimators that take samples, and their page of the manual."""

import pickle
import re
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sklearn
from biom import Table
from rachis.plugins import kmer_embed
from sklearn.base import clone
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GroupKFold, cross_val_score, cross_validate
from sklearn.pipeline import make_pipeline

from helpers import (
    column,
    fastq,
    frame,
    mutate,
    plain_kmers,
    random_dna,
    revcomp,
    sequences_artifact,
    table_artifact,
    toy_model,
)
from q2_kmer_embed import (
    DectICO,
    Ico,
    KmerCounts,
    Lasso,
    PseudoOtus,
    SampleClassifier,
    SampleEmbedding,
    SampleRegressor,
    read_reads,
)
from q2_kmer_embed.plugin.inputs import open_samples
from q2_kmer_embed.representations.embedder import plan_space
from q2_kmer_embed.representations.embedding import embed_samples
from q2_kmer_embed.representations.ico import compute_ico
from q2_kmer_embed.sequences.readers import as_samples
from q2_kmer_embed.sequences.source import SequenceSource

actions = kmer_embed.actions

_RNG = np.random.default_rng(0)
_GENE = random_dna(_RNG, 160)
VARIANTS = [mutate(_RNG, _GENE, 0.04) for _ in range(30)]
MODEL = toy_model(_RNG, VARIANTS)
LABELS = np.array(["ill", "well"] * 20)
TRANSFORMERS = [
    KmerCounts(5),
    SampleEmbedding(MODEL),
    SampleEmbedding(MODEL, "mean"),
    PseudoOtus(12, MODEL),
    Ico(3),
]
each_transformer = pytest.mark.parametrize(
    "transformer", TRANSFORMERS, ids=["kmers", "log", "mean", "pseudo-otus", "ico"]
)


def study(rng, depths=1000, effect=1.0):
    """A frame of counts for `LABELS`, in which `effect` multiplies five variants of the ill."""
    shares = np.geomspace(1, 0.01, 30) * rng.lognormal(0, 0.3, (LABELS.size, 30))
    shares[LABELS == "ill", 2:7] *= effect
    counts = rng.multinomial(depths, shares / shares.sum(axis=1, keepdims=True))
    return pd.DataFrame(counts, [f"s{i}" for i in range(LABELS.size)], VARIANTS)


def cut(counts, length):
    return counts.rename(columns=lambda name: name[:length]).T.groupby(level=0).sum().T


def with_short_reads(counts, short, length):
    parts = pd.concat([counts[~short], cut(counts[short], length)])
    return parts.fillna(0).loc[counts.index]


def auc(transformer, counts):
    """That of a forest, which notices a class that is only noisier."""
    pipeline = make_pipeline(transformer, ExtraTreesClassifier(15, random_state=0))
    return cross_val_score(pipeline, counts, LABELS, cv=2, scoring="roc_auc").mean()


def test_the_manual_page_runs():
    page = (Path(__file__).parents[1] / "docs" / "python.md").read_text("utf-8")
    names = {}
    for code in re.findall(r"^```python\n(.*?)^```", page, re.MULTILINE | re.DOTALL):
        exec(code, names)
    # Chance is a third.
    assert min(names["accuracy"].mean(), names["grouped"].mean()) > 0.6
    assert names["search"].best_score_ > 0.6
    assert names["predictions"]["prediction"].tolist() == names["site"].tolist()
    assert len(names["panel"]) and not "".join(names["panel"]).strip("ACGT")
    assert names["features"].shape[0] == 16 and "AAAA" in names["features"]


def shotgun(rng, lengths):
    """A frame of 40 unrelated reads for each sample."""
    reads = [Counter(random_dna(rng, length) for _ in range(40)) for length in lengths]
    return pd.DataFrame(reads).fillna(0)


def test_at_one_depth_and_length_the_features_are_those_of_the_actions(rng):
    counts = shotgun(rng, [60] * 4)
    found = KmerCounts(3).set_output(transform="pandas").fit_transform(counts)
    plain = [
        Counter(min(x, revcomp(x)) for read in row.index[row > 0] for x in plain_kmers(read, 3))
        for _, row in counts.iterrows()
    ]
    expected = np.log1p(pd.DataFrame(plain).fillna(0)).sort_index(axis=1)
    assert found.columns.tolist() == expected.columns.tolist()
    np.testing.assert_allclose(found, expected, rtol=1e-5)

    samples, model = as_samples(counts), toy_model(rng, counts.columns)
    np.testing.assert_allclose(Ico(3).fit_transform(counts), compute_ico(samples, 3)[0].vectors)
    for pooling in ("log", "mean"):
        vectors = embed_samples(samples, model, plan_space(model, pooling=pooling))[0].vectors
        found = SampleEmbedding(model, pooling).fit_transform(counts)
        np.testing.assert_allclose(found, vectors, atol=1e-6)
    assert np.expm1(PseudoOtus(5, model).fit_transform(counts)).sum(axis=1) == pytest.approx(40)


@each_transformer
def test_a_row_depends_only_on_its_sample_and_the_fit(rng, transformer):
    counts = study(rng, rng.integers(600, 3000, LABELS.size))
    with pytest.raises(NotFittedError):
        transformer.transform(counts)
    fitted = clone(transformer).set_output(transform="pandas")
    whole = fitted.fit_transform(counts)
    assert whole.index.equals(counts.index)
    assert whole.columns.tolist() == fitted.get_feature_names_out().tolist()
    rows, stored = [7, 3, 7, counts.sum(axis=1).argmin()], pickle.dumps(fitted)
    some = pickle.loads(stored).transform(counts.iloc[rows, ::-1])
    pd.testing.assert_frame_equal(some, whole.iloc[rows], atol=1e-5)


@each_transformer
def test_other_samples_teach_nothing(rng, transformer):
    counts = study(rng)
    extra = counts.assign(**{random_dna(rng, 160): [0] * 30 + [500] * 10})
    ours, theirs = (clone(transformer).fit(as_samples(x)[:30]) for x in (counts, extra))
    np.testing.assert_array_equal(ours.transform(counts), theirs.transform(counts))


@each_transformer
def test_a_sample_that_cannot_be_compared_gets_the_training_mean(rng, transformer):
    counts, fitted = study(rng), clone(transformer)
    training = fitted.fit_transform(counts)
    new = with_short_reads(counts[:4], np.arange(4) == 3, 100)
    new.iloc[0], new.iloc[1] = 0, new.iloc[1] // 50
    with pytest.warns(UserWarning, match=r"3 of 4 samples get the training mean \(s0, s1, s3\)"):
        found = fitted.transform(new)
    mean = training.mean(axis=0)
    np.testing.assert_allclose(found, [mean, mean, training[2], mean], atol=1e-5)
    with pytest.warns(UserWarning, match="1 of 1"):
        np.testing.assert_allclose(fitted.transform(new[:1]), [mean])


@each_transformer
def test_a_classifier_sees_the_organisms_and_not_the_protocol(rng, transformer):
    ill = LABELS == "ill"
    depths, lenient = np.where(ill, 300, 20_000), clone(transformer).set_params(min_reads=100)
    studies = (with_short_reads(study(rng, depths), ill, 120) for _ in range(4))
    assert np.mean([auc(lenient, counts) for counts in studies]) < 0.65
    assert auc(transformer, study(rng, effect=6)) > 0.9


def test_shotgun_reads_are_cut_to_one_length(rng):
    totals = np.expm1(KmerCounts(3).fit_transform(shotgun(rng, [60, 90, 75, 60]))).sum(axis=1)
    assert totals == pytest.approx(40 * 58, rel=1e-5)


def test_a_shallow_sample_is_corrected_to_the_common_depth(rng):
    counter = KmerCounts(5, min_reads=100).fit(study(rng, 5000))
    deep, shallow = (counter.transform(study(rng, depth)).mean() for depth in (5000, 200))
    assert shallow == pytest.approx(deep, rel=0.02)


@pytest.mark.parametrize("classifier", [Lasso(), DectICO([10])], ids=["lasso", "dectico"])
def test_a_pipeline_takes_reads_and_text_labels(rng, tmp_path, classifier):
    counts = study(rng, 60, effect=8)[:20]
    for name, row in counts.iterrows():
        (tmp_path / f"{name}.fastq").write_bytes(fastq(row.index.repeat(row)))
    reads = read_reads([tmp_path / f"{name}.fastq" for name in counts.index])
    pipeline = make_pipeline(KmerCounts(5, n_jobs=None), classifier).set_output(transform="pandas")
    assert pipeline.fit(reads[:12], LABELS[:12]).score(reads[12:], LABELS[12:20]) > 0.8
    np.testing.assert_allclose(pipeline.predict_proba(reads), pipeline.predict_proba(counts), 1e-3)


def artifacts(counts):
    ids = [f"f{i}" for i in range(counts.shape[1])]
    return {
        "sequences": sequences_artifact(dict(zip(ids, counts.columns, strict=True))),
        "table": table_artifact(counts.set_axis(ids, axis=1)),
    }


def test_the_classifier_its_action_and_its_stored_view_agree(rng):
    depths = np.r_[0, 450, rng.integers(2000, 6000, LABELS.size - 2)]
    counts, new = study(rng, depths, effect=1.5), study(rng, 3000, effect=1.5)
    subjects = pd.Series(np.arange(LABELS.size) // 3, counts.index)
    labels = pd.Series(LABELS, counts.index)
    stored, _ = actions.fit_auto(
        **artifacts(counts),
        metadata=column(labels),
        groups=column(subjects, "subject"),
        cv=2,
        compare=False,
    )
    expected = frame(actions.predict_samples(stored, **artifacts(new)).predictions)
    expected = expected.loc[new.index, ["p_ill", "p_well"]]
    assert expected["p_ill"].between(0.05, 0.95).any()
    for classifier in (
        SampleClassifier().fit(counts, labels, subjects),
        stored.view(SampleClassifier),
    ):
        assert classifier.classes_.tolist() == ["ill", "well"]
        np.testing.assert_allclose(classifier.predict_proba(new), expected, atol=1e-4)
    with pytest.raises(ValueError, match="as a SampleClassifier"):
        stored.view(SampleRegressor)


def test_the_view_of_a_regressor_keeps_its_limit_on_reads(rng):
    counts = study(rng, 3000)
    numbers, inputs = np.log(counts.iloc[:, 0]), artifacts(counts)
    stored, _ = actions.fit_regressor(
        **inputs, metadata=column(numbers), cv=2, compare=False, max_reads=700
    )
    expected = frame(actions.predict_samples(stored, **inputs).predictions)["prediction"]
    samples = open_samples(inputs["sequences"].view(SequenceSource), inputs["table"].view(Table))
    np.testing.assert_allclose(stored.view(SampleRegressor).predict(samples), expected, rtol=1e-5)
    assert SampleRegressor().fit(counts, numbers).score(counts, numbers) > 0.5


def test_routed_groups_reach_the_fit(rng):
    groups = np.arange(LABELS.size) // 4
    with sklearn.config_context(enable_metadata_routing=True):
        result = cross_validate(
            SampleClassifier(n_jobs=-1),
            study(rng, effect=6),
            LABELS,
            cv=GroupKFold(2),
            params={"groups": groups},
            scoring="roc_auc",
            return_estimator=True,
        )
    assert result["test_score"].min() > 0.9
    for fitted in result["estimator"]:
        assert np.unique(fitted.model_.training.target.groups).size == 5


def test_a_bootstrap_of_unnamed_rows_keeps_copies_together(rng):
    counts, rows = study(rng, effect=6).reset_index(drop=True), rng.integers(0, 40, 40)
    labels = (LABELS == "ill") + 1
    fitted = SampleClassifier(n_jobs=None).fit(counts.iloc[rows], pd.Series(labels[rows]))
    assert np.unique(fitted.model_.training.target.groups).size == np.unique(rows).size
    copy = pickle.loads(pickle.dumps(fitted))
    assert copy.predict(counts.iloc[rows]).tolist() == labels[rows].tolist()


def test_labels_in_another_order_or_with_gaps_are_refused(rng):
    counts = study(rng)
    labels = pd.Series(LABELS, counts.index)
    with pytest.raises(ValueError, match=r"y has the samples of X in another order \(s2, s3"):
        SampleClassifier().fit(counts, labels.sort_index())
    with pytest.raises(ValueError, match="values of y are missing"):
        SampleClassifier().fit(counts, labels.mask(labels.index == "s3"))
    with pytest.raises(ValueError, match="No sample has 5,000 reads"):
        KmerCounts(min_reads=5000).fit(counts)
