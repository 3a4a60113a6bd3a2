"""Joins by id: exact, and plain about why they fail."""

import numpy as np
import pytest

from q2_kmer_embed.support.joins import match_ids, require_unique


def match(ids, known, **options):
    return match_ids(ids, known, "samples", "the metadata", "Drop them.", **options)


def refusal(ids, known, **options):
    with pytest.raises(ValueError) as error:
        match(ids, known, **options)
    return str(error.value)


def test_ids_are_found_in_any_order():
    rng = np.random.default_rng(0)
    known = rng.permutation(["1", "01", "1.0", "a-b", "a.b", "A.b", "NA", "é"])
    ids = rng.permutation(known)[:5]
    assert known[match(ids, known)].tolist() == ids.tolist()


def test_a_failure_shows_both_sides_and_the_advice():
    assert refusal(["a", "b", "c"], ["a", "x"]) == (
        "2 of 3 samples are not in the metadata (b, c). Unmatched in the metadata: x. Drop them."
    )


def test_a_partial_join_marks_the_absent_but_needs_one_match():
    assert match(["b", "a", "a_2"], ["x", "a"], partial=True).tolist() == [-1, 1, -1]
    assert refusal(["b", "c"], ["x"], partial=True).startswith("None of the 2 samples")


@pytest.mark.parametrize("partial", [False, True])
@pytest.mark.parametrize(
    ("ours", "theirs", "pattern"),
    [
        ("Otu1", "Otu1;size=90;", "annotation"),
        ("Otu1;size=90", "Otu1", "annotation"),
        ("gut.1", "gut-1", "R turns '-' into '.'"),
        ("gut_1", "gut 1", "punctuation"),
        ("X12.a", "12-a", "punctuation"),
        ("X12", "12", "'X'"),
        ("001", "1", "zeros"),
        ("10.10", "10.1", "zeros"),
        ("S01", "S1", "zeros"),
        ("Gut", "gut", "case"),
        ("gut", '"gut"', "quotes"),
        ("é", "e\u0301", "accents"),
    ],
)
def test_another_spelling_is_named_and_never_matched_or_dropped(ours, theirs, pattern, partial):
    message = refusal(["same", ours], ["same", "spare", theirs], partial=partial)
    assert pattern in message and f"{ours!r} and {theirs!r}" in message
    assert "Drop them" not in message


@pytest.mark.parametrize(
    ("ours", "theirs", "pattern"),
    [("a_S1_L001", "a", "a suffix"), ("a", "a.fastq", "a suffix"), ("a", "10317.a", "a prefix")],
)
def test_an_added_part_is_named(ours, theirs, pattern):
    message = refusal([ours, "other"], [theirs])
    assert f"{pattern}: {ours!r} and {theirs!r}" in message
    assert message.endswith("For the rest: Drop them.")


def test_a_transposed_table_is_named():
    assert "transposed" in refusal(["f1", "f2"], ["s1", "s2"], other_axis=["s1", "s2"])
    assert "transposed" not in refusal(["1", "2", "9"], ["1", "2", "3"], other_axis=["1", "2"])


def test_repeated_ids_are_named():
    with pytest.raises(ValueError, match=r"in the file more than once \(b\)"):
        require_unique("abcb", "the file")
