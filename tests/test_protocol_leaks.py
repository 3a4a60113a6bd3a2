"""Depth, trimming, barcodes and junk must not pass for biology, in training or in new samples."""

import numpy as np
import pandas as pd
import pytest
from communities import (
    AMPLICONS,
    GENES,
    STRANGERS,
    accuracy,
    auc,
    cohort,
    cut,
    fit,
    merged,
    predict,
    read_as,
    validated,
)

from helpers import random_dna, revcomp
from q2_kmer_embed.evaluation.results import DEPTH, DISJOINT, READ_LENGTH
from q2_kmer_embed.models.predicting import (
    FEW_READS,
    OTHER_COMMUNITY,
    OTHER_LENGTH,
    SHORTER,
    STORED,
    predict_samples,
)
from q2_kmer_embed.sequences.readers import as_samples, read_table

ADAPTER_DIMER = (
    "AGATCGGAAGAGCACACGTCTGAACTCCAGTCACATCACGATCTCGTATGCCGTCTTCTGCTTG" + "A" * 10 + "G" * 76
)


@pytest.fixture(scope="module")
def model():
    return fit(*cohort(0, n=80, effect=1.2, depth=3000))


def thinned(rng, counts, depth):
    rows = [rng.multivariate_hypergeometric(row, depth) for row in counts.to_numpy(int)]
    return pd.DataFrame(rows, counts.index, counts.columns)


def on_new_samples(make):
    """The AUC of a model on a second, larger cohort that has the same flaw."""
    counts, labels = make(1, 400)
    table = predict(fit(*make(0, 100)), counts)
    assert table["p_a"].notna().mean() > 0.97
    return auc(table, labels)


@pytest.mark.parametrize("depth", [1200, 600])
def test_depth_alone_scores_at_chance(depth):
    found = on_new_samples(lambda seed, n: cohort(seed, n, effect=0, depth=[2400, depth]))
    assert found == pytest.approx(0.5, abs=0.08)


def trimmed_apart(seed, n, start, stop, effect=0):
    counts, labels = cohort(seed, n, effect)
    apart = read_as(counts[labels == "b"], cut(start, stop))
    return merged(counts[labels == "a"], apart), labels


@pytest.mark.parametrize(("start", "stop"), [(100, 299), (101, 300), (110, 300), (104, 290)])
def test_trimming_changes_nothing(start, stop):
    counts, labels = trimmed_apart(0, 60, start, stop, effect=0.8)
    alike, new = read_as(cohort(0, 60, 0.8)[0], cut(start, stop)), cohort(1, 20)[0]
    expected = predict(fit(alike, labels[alike.index]), new)
    found = predict(fit(counts, labels[counts.index]), new)
    np.testing.assert_allclose(found["p_a"], expected["p_a"], atol=0.02)


def test_the_controls_see_what_the_model_does_not():
    counts, labels = trimmed_apart(0, 90, 100, 299)
    counts.loc[labels == "b"] *= 3
    validation = validated(counts, labels).validation
    assert auc(validation.predictions) < 0.65
    for name in (DEPTH, READ_LENGTH, DISJOINT):
        assert auc(validation.controls[name], labels) == 1, name
    for control in validated(*cohort(0, 90)).validation.controls.values():
        assert auc(control, labels) == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize("length", [6, 12])
@pytest.mark.parametrize("primer", ["", "GTGCCAGCAGCCGCGGTAA"])
def test_inline_barcodes_are_not_features(rng, length, primer):
    counts, labels = cohort(0, n=24)
    barcodes = [random_dna(rng, length) for _ in range(24)]
    tagged = merged(
        *(
            read_as(counts.iloc[[row]], [barcode + primer + text for text in AMPLICONS])
            for row, barcode in enumerate(barcodes)
        )
    )
    model = fit(tagged, labels)
    in_genes = " ".join(primer + text for text in AMPLICONS)
    kmers = model.linear.parts[0].representation.names()
    assert [x for x in kmers if x not in in_genes and revcomp(x) not in in_genes] == []
    new, truth = cohort(1, n=30)
    assert accuracy(predict(model, new), truth) > 0.9


def test_barcodes_that_follow_the_class_score_at_chance():
    """As when each class was sequenced on a plate of its own, and the barcodes are used again."""
    rng = np.random.default_rng(0)
    barcodes = [random_dna(rng, 12) for _ in range(8)]

    def make(seed, n):
        counts, labels = cohort(seed, n, effect=0)
        parts = (
            read_as(counts[first::8], [barcode + text for text in AMPLICONS])
            for first, barcode in enumerate(barcodes)
        )
        return merged(*parts).sort_index(), labels

    assert on_new_samples(make) == pytest.approx(0.5, abs=0.08)


def test_doubled_counts_give_the_same_predictions():
    model = fit(*cohort(0, n=80, effect=1.2, depth=[1000, 4000]))
    counts = cohort(1, n=40, effect=1.2, depth=2000)[0]
    once, twice = predict(model, counts), predict(model, 2 * counts)
    assert np.abs(once["p_a"] - twice["p_a"]).max() < 0.05
    assert np.ptp(once["p_a"]) > 0.8


def test_samples_under_the_common_depth_are_not_pushed_towards_a_class(rng):
    def make(seed, n):
        # The second class is the richer, so a shallow sample would look like the first.
        y = np.arange(n) % 2
        rare = np.arange(len(GENES)) % 5 >= 3
        return cohort(seed, effect=0, depth=3000, y=y, offset=0.8 * np.outer(y, rare))

    model, counts = fit(*make(0, 100)), make(1, 300)[0]
    whole, shallow = predict(model, counts), predict(model, thinned(rng, counts, 600))
    assert shallow["p_a"].notna().all() and np.ptp(whole["p_a"]) > 0.8
    assert shallow["p_a"].mean() == pytest.approx(whole["p_a"].mean(), abs=0.05)


@pytest.mark.parametrize(
    ("texts", "route"),
    [(cut(105, 300), STORED), (cut(100, 295), STORED), (GENES, STORED), (cut(90, 230), SHORTER)],
)
def test_other_trimming_hardly_moves_a_probability(model, texts, route):
    counts = cohort(1, n=40, effect=1.2, depth=3000)[0]
    table, stats = predict_samples(model, as_samples(read_as(counts, texts)))
    assert set(stats["predicted_by"]) == {route}
    assert set(table["reason"].notna()) == {route == SHORTER}
    moved = np.abs(table["p_a"] - predict(model, counts)["p_a"])
    assert moved.max() < 1e-4 if route == STORED else moved.mean() < 0.05


def test_sequences_far_longer_than_the_amplicon_are_judged_within_it(rng, model):
    counts = cohort(1, n=6)[0]
    operons = [gene + random_dna(rng, 6000) for gene in GENES]
    found = predict(model, read_as(counts, operons))
    pd.testing.assert_frame_equal(found, predict(model, counts), atol=1e-4)


@pytest.mark.parametrize("depth", [100, 1, 0])
def test_a_sample_of_few_reads_is_unassigned(model, depth):
    table = predict(model, cohort(1, n=4, depth=depth)[0])
    assert set(table["prediction"]) == {"Unassigned"}
    assert set(table["reason"]) == {FEW_READS}
    assert table[["p_a", "p_b"]].isna().all(axis=None)


JUNK = {"poly-G": "G" * 200, "N": "N" * 200, "4 bases": "ACGT", "dimer": ADAPTER_DIMER}


@pytest.mark.parametrize("junk", JUNK.values(), ids=list(JUNK))
def test_only_usable_reads_count(model, junk):
    counts = cohort(1, n=6, depth=[3000, 100])[0]
    expected = predict(model, counts)
    assert expected["reason"][1::2].tolist() == [FEW_READS] * 3
    for n in (900, 30_000):
        found = predict(model, counts.assign(**{junk: n}))
        pd.testing.assert_frame_equal(
            found.drop(columns="reason"), expected.drop(columns="reason"), atol=1e-5
        )


@pytest.mark.parametrize("junk", JUNK.values(), ids=list(JUNK))
def test_junk_in_one_class_of_the_training_samples_is_not_learned(junk):
    counts, labels = cohort(0, n=40, effect=0.8)
    dirty = counts.assign(**{junk: 18_000 * (labels == "b")})
    new = cohort(1, n=10)[0]
    expected = predict(fit(counts, labels), new)
    pd.testing.assert_frame_equal(predict(fit(dirty, labels), new), expected, atol=0.01)


def test_random_genomes_are_unassigned_and_usual_samples_are_not(rng, model):
    usual = cohort(1, n=100, effect=1.2)[0]
    genomes = pd.DataFrame(900, ["genomes"], [random_dna(rng, 50_000) for _ in range(3)])
    table = predict(model, merged(usual, genomes))
    assert (table["prediction"][:100] == "Unassigned").sum() <= 2
    assert set(table["reason"][100:]) == {OTHER_COMMUNITY}
    assert set(predict(model, genomes)["prediction"]) == {"Unassigned"}


def test_a_community_of_other_organisms_is_unassigned(model):
    strangers = read_as(cohort(2, n=10)[0], cut(genes=STRANGERS))
    assert set(predict(model, strangers)["reason"]) == {OTHER_COMMUNITY}


def test_another_marker_is_learned_and_refused_by_other_classifiers(model):
    counts, labels = cohort(7, n=30)
    counts = read_as(counts, [text[::-1] for text in AMPLICONS])
    assert auc(validated(counts, labels).validation.predictions) > 0.95
    with pytest.raises(ValueError, match=r"such as 7\.000.*another marker"):
        predict(model, counts)


def test_proportions_are_refused_and_other_fractions_are_not(model):
    counts, labels = cohort(1, n=12)
    proportions = counts.div(counts.sum(axis=1), axis=0)
    for table, kind in [(proportions, "proportions"), (100 * proportions, "percentages")]:
        with pytest.raises(ValueError, match=f"holds {kind}"):
            validated(table, labels)
        with pytest.raises(ValueError, match=f"holds {kind}"):
            predict(model, table)
    assert accuracy(predict(model, counts * 0.7), labels) > 0.9


def test_failed_libraries_are_left_out_of_training_and_listed():
    counts, labels = cohort(0, n=30, classes="abb", depth=[3000, 3000, 40])
    counts.iloc[2] = 0
    fitted = validated(counts, labels)
    failed = dict.fromkeys(counts.index[5::3], "fewer than 500 reads") | {"0.002": "no reads"}
    assert fitted.validation.left_out == failed
    sound, new = counts.drop(list(failed)), cohort(1, n=6)[0]
    expected = predict(fit(sound, labels[sound.index]), new)
    pd.testing.assert_frame_equal(predict(fitted.model, new), expected, atol=1e-4)
    assert list(validated(counts, labels, min_reads=1).validation.left_out) == ["0.002"]


def test_a_study_that_is_shallow_throughout_is_kept():
    validation = validated(*cohort(0, n=30, depth=150)).validation
    assert not validation.left_out and auc(validation.predictions) > 0.9


def shotgun(seed, n, size, length=100):
    """Reads from anywhere in four genomes of this size, of which each class has more of one."""
    genomes = [random_dna(np.random.default_rng(i), size) for i in range(4)]
    rng, rows = np.random.default_rng(seed), {}
    for i in range(n):
        proportions = rng.dirichlet(8 + 30 * (np.arange(4) == i % 2))
        starts = rng.integers(size - length, size=300)
        sources = zip(rng.choice(4, 300, p=proportions), starts, strict=True)
        reads = [genomes[genome][start : start + length] for genome, start in sources]
        rows[f"{seed}.{i:02}"] = pd.Series(reads).value_counts()
    counts = pd.DataFrame(rows).fillna(0).T
    return counts, pd.Series(list("ab" * (n // 2)), counts.index, name="label")


@pytest.mark.parametrize("size", [30_000, 3000])
def test_shotgun_reads_are_classified_and_their_length_is_part_of_the_protocol(size):
    model = fit(*shotgun(0, 16, size))
    counts, labels = shotgun(1, 10, size)
    assert accuracy(predict(model, counts), labels) >= 0.9
    assert set(predict(model, shotgun(2, 2, size, length=70)[0])["reason"]) == {OTHER_LENGTH}
    longer = shotgun(2, 2, size, length=150)[0]
    cut = read_as(longer, [read[:100] for read in longer])
    pd.testing.assert_frame_equal(predict(model, longer), predict(model, cut), atol=1e-5)


def real(shared, name, column="diagnosis"):
    folder = shared / "data" / "studies" / name
    samples = read_table(folder / "table.biom", folder / "sequences.fasta.gz")
    counts = pd.DataFrame(samples.counts.toarray().astype(int), samples.ids)
    counts = read_as(counts, [text.decode() for text in samples.sequences.batch.texts()])
    metadata = pd.read_csv(folder / "metadata.tsv", sep="\t", index_col=0, dtype=str)
    return counts, metadata.loc[counts.index, column]


def test_real_stools_thinned_or_beside_other_habitats(rng, shared):
    counts, labels = real(shared, "crohns-vandeputte")
    model, new = fit(counts[::2], labels[::2]), counts[1::2]
    at_that_depth = fit(thinned(rng, counts[::2], 1000), labels[::2])
    shallow = thinned(rng, new, 1000)
    expected = accuracy(predict(at_that_depth, shallow), labels)
    assert accuracy(predict(model, shallow), labels) > expected - 0.05 > 0.75
    whole, third = predict(model, new), predict(model, new - rng.binomial(new, 2 / 3))
    assert (whole["prediction"] == "Unassigned").sum() <= 1
    assert np.abs(third["p_CD"] - whole["p_CD"]).mean() < 0.05

    soil = real(shared, "atacama", "vegetation")[0]
    body, site = real(shared, "moving-pictures", "body-site")
    for others in (soil, body[site == "tongue"]):
        assert set(predict(model, others)["prediction"]) == {"Unassigned"}


def test_real_stools_with_random_labels_that_differ_in_trimming_and_depth(rng, shared):
    counts = real(shared, "cfs-giloteaux")[0]
    counts, areas = counts[counts.sum(axis=1) >= 4000], []
    for _ in range(3):
        labels = pd.Series(rng.choice(["a", "b"], len(counts)), counts.index, name="label")
        short = read_as(counts[labels == "b"], [text[:149] for text in counts])
        flawed = merged(thinned(rng, counts[labels == "a"], 4000), thinned(rng, short, 1000))
        areas.append(auc(validated(flawed, labels).validation.predictions))
    assert np.mean(areas) < 0.6
