"""Metadata cells as labels and as numbers, after QIIME 2 has parsed the file."""

import pytest
import rachis

from q2_kmer_embed.evaluation.cells import looks_continuous, read_labels, read_numbers


@pytest.fixture
def parsed(tmp_path):
    def load(cells, kind=None):
        rows = ["id\tx", *([f"#q2:types\t{kind}"] if kind else [])]
        rows += [f"s{i}\t{cell}" for i, cell in enumerate(cells)]
        path = tmp_path / "metadata.tsv"
        path.write_text("\n".join(rows), encoding="utf-8")
        column = rachis.Metadata.load(str(path)).get_column("x").to_series()
        return column, list(column.index)

    return load


@pytest.mark.parametrize("cells", [["0", "1"], ["1", "2", "3"], ["-1", "20250101"]])
def test_whole_numbers_are_labels_as_written(parsed, cells):
    assert list(read_labels(*parsed(cells))[0].values()) == cells


@pytest.mark.parametrize(
    "cells", [["1.1", "1.10", "002"], ["1.10", "2"], ["9007199254740992", "9007199254740993"]]
)
def test_labels_whose_spelling_may_be_lost_need_a_declared_type(parsed, cells):
    with pytest.raises(ValueError, match=r"read as numbers.*#q2:types.*categorical"):
        read_labels(*parsed(cells * 2))
    assert list(read_labels(*parsed(cells, "categorical"))[0].values()) == cells


def test_lost_zeros_show_beside_the_classes_of_a_classifier(parsed):
    with pytest.raises(ValueError, match="#q2:types"):
        read_labels(*parsed(["001", "002"]), classes=["001", "002"])
    assert read_labels(*parsed(["1", "2"]), classes=["1", "2"])[0] == {"s0": "1", "s1": "2"}
    with pytest.raises(ValueError, match="and the classifier have classes that differ only"):
        read_labels(*parsed(["gut"]), classes=["Gut"])


def test_a_stray_full_stop_makes_no_class_of_its_own(parsed):
    with pytest.raises(ValueError, match=r"'gut' and 'gut\.'.*keep_spellings"):
        read_labels(*parsed(["gut", "gut."]))


def test_measurements_point_to_regression(parsed):
    with pytest.raises(ValueError, match=r"looks continuous.*regress-samples"):
        read_labels(*parsed(["0.31", "1.7", "2.25", "9.1"]))
    assert looks_continuous(map(str, range(20, 60)))
    assert not looks_continuous(["0", "0.5", "2.5"] * 2)


def test_samples_that_r_renamed_are_not_offered_for_dropping(parsed):
    column, _ = parsed("ab")
    column.index = ["gut-1", "skin"]
    for missing_samples in ("error", "ignore"):
        with pytest.raises(ValueError, match="R turns") as error:
            read_labels(column, ["gut.1", "skin"], missing_samples)
        assert "ignore" not in str(error.value)


def test_numbers_among_terms_for_missing_values(parsed):
    column, ids = parsed(["7.5", "not provided", "-1e-2", "NA", "", "3.", "missing: lab stock"])
    numbers, left_out = read_numbers(column, [*ids, "new"], "ignore")
    assert numbers == {"s0": 7.5, "s2": -0.01, "s5": 3}
    assert left_out == {
        **dict.fromkeys(["s1", "s3", "s4", "s6"], "no value for 'x'"),
        "new": "not in the metadata",
    }


def test_a_numeric_column_keeps_every_digit(parsed):
    column, ids = parsed(["0.1234567890123456", "1e-30", "12"])
    assert read_numbers(column, ids) == (column.to_dict(), {})


@pytest.mark.parametrize("cell", ["<5", "7,5", "inf", "1e999", "1_000", "5 years"])
def test_other_text_among_numbers_is_named(parsed, cell):
    with pytest.raises(ValueError, match=f"1 of 3 cells.*s1: '{cell}'"):
        read_numbers(*parsed(["1", cell, "2", "NA"]))


def test_a_constant_or_empty_column_of_numbers_is_refused(parsed):
    with pytest.raises(ValueError, match="constant: it is 7 for all 2 samples"):
        read_numbers(*parsed(["7", "7.0", "missing"]))
    with pytest.raises(ValueError, match="None of the samples has a value"):
        read_numbers(*parsed(["missing"]))
