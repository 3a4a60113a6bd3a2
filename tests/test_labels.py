"""Reading the design of a study from metadata, as QIIME 2 hands it over."""

import numpy as np
import pandas as pd
import pytest
import rachis

from helpers import column
from q2_kmer_embed.plugin.labels import label_columns


def ids_for(values):
    return [f"s{i:02}" for i in range(len(values))]


def named(cells, name):
    return cells and column(dict(zip(ids_for(cells), cells, strict=True)), name)


def match(values, groups=None, ids=None, study=None, contents=None, **options):
    columns = label_columns(
        named(values, "site"), named(groups, "subject"), study=named(study, "lab"), **options
    )
    return columns.match(ids or ids_for(values), contents=contents)


def test_samples_are_matched_by_id_in_any_order():
    ids = ["s03", "s00", "s02", "s01"]
    labels = match(["b", "a", "a", "b", "other", "Other"], ids=ids)
    assert labels.ids == ("s00", "s01", "s02", "s03")
    assert [ids[row] for row in labels.rows] == list(labels.ids)
    assert (labels.classes, labels.left_out) == (("a", "b"), {})
    assert labels.target.y.tolist() == [1, 0, 0, 1]


def test_samples_missing_from_the_metadata():
    ids = [*ids_for("aabb"), "new"]
    with pytest.raises(ValueError, match=r"1 of 5 samples are not in.*\(new\).*missing_samples"):
        match(list("aabb"), ids=ids)
    labels = match(list("aabb"), ids=ids, missing_samples="ignore")
    assert labels.left_out == {"new": "not in the metadata"}
    with pytest.raises(ValueError, match=r"None of the 2 samples \(such as x, y\).*s00"):
        match(list("aabb"), ids=["x", "y"], missing_samples="ignore")


@pytest.mark.parametrize(
    "cell",
    [
        np.nan,
        "not provided",
        "Not Collected",
        "not_applicable",
        "restricted access",
        "missing",
        "missing: control sample",
        "#N/A",
        "#REF!",
    ],
)
def test_missing_values_are_left_out(cell):
    labels = match([*"aabb", cell])
    assert labels.classes == ("a", "b")
    assert labels.left_out == {"s04": "no value for 'site'"}


def test_an_accent_is_the_same_in_either_of_its_encodings():
    assert match(["é", "e\u0301", "x", "x"]).classes == ("x", "é")


def test_na_is_missing_only_among_numbers():
    assert match([*"0011", "NA"]).classes == ("0", "1")
    assert match(["EU", "EU", "NA", "NA", "none", "none"]).classes == ("EU", "NA", "none")


def test_a_sample_without_a_group_is_left_out():
    labels = match(list("aabbb"), [1, 2, 1, 2, np.nan])
    assert labels.left_out == {"s04": "no value for 'subject'"}


def test_samples_that_were_dropped_earlier_are_listed_and_need_no_metadata():
    columns = label_columns(column(dict(zip("vwxyz", "aabbb", strict=True))))
    labels = columns.match(list("vwxyz"), {"z": "too few reads", "blank": "no reads"})
    assert labels.ids == tuple("vwxy")
    assert labels.left_out == {"blank": "no reads", "z": "too few reads"}


def test_a_spreadsheets_file_with_numbers(tmp_path):
    path = tmp_path / "metadata.tsv"
    path.write_bytes(b"id\till\twho\r\n001\t0\t1\r\nNA\t1 \t1\r\n1e5\t0\t2\r\n\r\n10.10\t1\t2\r\n")
    metadata = rachis.Metadata.load(str(path))
    columns = label_columns(metadata.get_column("ill"), metadata.get_column("who"))
    labels = columns.match(metadata.ids)
    assert labels.ids == ("001", "10.10", "1e5", "NA")
    assert labels.classes == ("0", "1")
    assert labels.group_names.tolist() == ["1", "2", "2", "1"]


@pytest.mark.parametrize(
    "values",
    [
        [0.31, 1.7, 2.25, 9.1],
        [round(6 + i / 10, 1) for i in range(12)] * 4,
        [*range(20, 60), *range(30, 50)],
        ["6,5", "7,1", "7,4", "8,0", "not provided"],
    ],
)
def test_a_continuous_column_is_refused(values):
    with pytest.raises(ValueError, match=r"'site' looks continuous.*regress-samples"):
        match(values)


def test_doses_and_many_numbered_classes_are_not_continuous():
    with pytest.raises(ValueError, match="#q2:types"):
        match([0, 0.5, 2.5] * 2)
    assert match(["0", "0.5", "2.5"] * 2).classes == ("0", "0.5", "2.5")
    assert len(match(list(range(18)) * 5).classes) == 18


@pytest.mark.parametrize(
    ("first", "second"),
    [("Gut", "gut"), ("a  b", "a b"), ("a b", "a\xa0b"), ("a", "a\u200b"), ("1", "1.0")],
)
def test_spellings_of_one_value_are_refused_unless_kept(first, second):
    values = [first, second] * 2
    with pytest.raises(ValueError, match="keep_spellings") as error:
        match(values)
    assert ascii(first) in str(error.value) and ascii(second) in str(error.value)
    with pytest.raises(ValueError, match="'subject' has values that differ only"):
        match(list("aabb"), values)
    assert set(match(values, keep_spellings=True).classes) == {first, second}


@pytest.mark.parametrize(
    ("values", "groups", "message"),
    [
        (["gut"] * 4, None, "only one class among these samples, 'gut'"),
        (["missing"] * 4, None, "None of the samples has a value in the column 'site'"),
        (["a", "Unassigned"] * 2, None, "has a class 'Unassigned'"),
        ([*"aabb", "rare"], None, "only one sample: rare"),
        ([*"aa", "rare", "rare"], [1, 2, 3, 3], "only one 'subject': rare"),
        (list("aabb"), ["missing"] * 4, "None of the samples has a value in the column 'subject'"),
    ],
)
def test_classes_that_cannot_be_validated_are_named(values, groups, message):
    with pytest.raises(ValueError, match=message):
        match(values, groups)


def test_numbers_leave_out_missing_values_and_may_come_as_text():
    design = match(["6.5", "not provided", "-1e1", "NA", "7", np.nan, "8."], numeric=True)
    assert design.classes == () and design.target.y.tolist() == [6.5, -10, 7, 8]
    assert design.left_out == dict.fromkeys(["s01", "s03", "s05"], "no value for 'site'")


@pytest.mark.parametrize(
    ("values", "groups", "message"),
    [
        (["1", "<5", "7,5", "2"], None, r"2 of 4 cells .*s01: '<5', s02: '7,5'"),
        ([3.5] * 4, None, "'site' is constant: it is 3.5"),
        ([1, 1, 1, 1, 2], [*"wxyz", "missing"], "'site' is constant"),
        ([1, 2, 3], None, "numbers for 3 samples"),
        ([1, 2, 3, 4], list("xxxx"), "in 1 group"),
        ([1, 2, 3, 4], list("xxxy"), "two are outside the largest group"),
    ],
)
def test_numbers_that_cannot_be_validated_are_named(values, groups, message):
    with pytest.raises(ValueError, match=message):
        match(values, groups, numeric=True)


@pytest.mark.parametrize(
    ("values", "study", "message"),
    [
        ("abab", "xxxx", "'lab' names only one study"),
        ("ababcc", "xxyyyy", "found in only one 'lab': c"),
        ("aabb", "wxyz", "Each 'lab' has only one class"),
    ],
)
def test_studies_that_cannot_be_held_out_are_named(values, study, message):
    with pytest.raises(ValueError, match=message):
        match(list(values), study=list(study))


def test_a_group_name_in_two_studies_is_two_groups():
    design = match(list("aabbab"), list("112213"), study=list("xxxxyy"))
    assert design.group_names.tolist() == ["1 in x", "1 in x", "2", "2", "1 in y", "3"]
    assert "occur in several studies (1)" in design.notes[0]


def test_duplicates_are_one_group_and_join_the_groups_that_they_are_in():
    contents = ["p", "q", "p", None, None, "r", "s", "t"]
    alone = match(list("aaaabbbb"), contents=contents)
    assert alone.target.groups.tolist() == [0, 1, 0, 2, 3, 4, 5, 6]
    assert "s00 = s02" in alone.notes[0]
    grouped = match(list("aaaaabbb"), list("11223456"), contents=contents)
    assert grouped.group_names.tolist() == list("11113456")
    assert match(list("aabb"), contents=list("pqrs")).group_names is None


def test_a_copy_in_another_study_is_left_out():
    design = match(list("ababab"), study=list("xxyyyy"), contents=list("pqrsps"))
    assert design.left_out == {"s04": "a copy of s00, in another study"}
    assert design.target.groups.tolist() == [0, 1, 2, 3, 3]


def test_covariates_are_numbers_or_text_with_missing_cells():
    cells = {
        "age": ["31.5", "not provided", "40", "NA"],
        "bmi": [20.1, 22.5, np.nan, 30.0],
        "sex": ["f", "m", np.nan, "f"],
        "site": list("aabb"),
    }
    metadata = rachis.Metadata(pd.DataFrame(cells, pd.Index(ids_for("aabb"), name="id")))
    names = ["age", "bmi", "sex"]
    found = match(list("aabb"), covariates=metadata, covariate_columns=names).covariates
    np.testing.assert_array_equal(found["age"], [31.5, np.nan, 40, np.nan])
    np.testing.assert_array_equal(found["bmi"], cells["bmi"])
    assert found["sex"].dropna().to_dict() == {"s00": "f", "s01": "m", "s03": "f"}
    with pytest.raises(ValueError, match="covariates include 'site'"):
        match(list("aabb"), covariates=metadata)
    with pytest.raises(ValueError, match="no column weight"):
        match(list("aabb"), covariates=metadata, covariate_columns=["weight"])


@pytest.mark.parametrize("cell", ["about 20", "20,5", "<5", "inf"])
def test_a_measured_covariate_with_a_stray_cell_does_not_become_categories(cell):
    def covariate(cells):
        frame = pd.DataFrame({"age": cells}, pd.Index(ids_for(cells), name="id"))
        return match(list("ab" * 6), covariates=rachis.Metadata(frame)).covariates["age"]

    with pytest.raises(ValueError, match=rf"'age' are not finite numbers \(s00: '{cell}'\)"):
        covariate([cell, *map(str, range(30, 41))])
    stages = ["1", "2", "3a"] * 4
    assert covariate(stages).tolist() == stages
