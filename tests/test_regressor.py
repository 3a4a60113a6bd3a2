"""`regress-samples`, and its regressor in `predict-samples` and `evaluate-predictions`."""

import numpy as np
import pandas as pd
import pytest
from communities import artifacts, cohort, gradient, merged, predict, validated
from rachis.plugins.kmer_embed import methods, pipelines, visualizers

from helpers import column, frame, page_text
from q2_kmer_embed.evaluation.records import SequenceModel
from q2_kmer_embed.evaluation.results import DEPTH, MEDIAN
from q2_kmer_embed.models.predicting import FEW_READS


def error(table, truth):
    return np.abs(table["prediction"] - truth).mean()


def covered(table, truth):
    return truth.between(table["lower"], table["upper"]).mean()


@pytest.fixture(scope="module")
def fitted():
    """From a column that QIIME 2 reads as text, for two of its cells."""
    counts, ph = gradient(0, n=152)
    cells = ph.map("{:.2f}".format).to_dict() | {"0.000": "not provided", "0.001": "NA"}
    return pipelines.regress_samples(**artifacts(counts), metadata=column(cells, "ph"), cv=2)


def test_the_validation_leaves_out_missing_values_and_beats_its_controls(fitted):
    fitted.regressor.validate()
    validation = fitted.regressor.view(SequenceModel).validation
    assert validation.left_out == dict.fromkeys(["0.000", "0.001"], "no value for 'ph'")
    table = frame(fitted.predictions)
    np.testing.assert_allclose(table["truth"], gradient(0, n=152)[1][2:], atol=0.005)
    for name in (MEDIAN, DEPTH):
        assert error(table, table["truth"]) < error(validation.controls[name], table["truth"]) / 3
    text = page_text(fitted.report)
    assert "follow the true values better than chance" in text and "Samples left out: 2" in text


def test_new_samples_have_intervals_that_cover_and_can_be_evaluated(fitted):
    counts, ph = gradient(1, n=301)
    counts.iloc[0] //= 100
    predictions = methods.predict_samples(fitted.regressor, **artifacts(counts)).predictions
    table = frame(predictions)
    assert table.iloc[0].dropna().to_dict() == {"reason": FEW_READS}
    assert error(table, ph) < 0.4
    assert covered(table[1:], ph[1:]) == pytest.approx(0.9, abs=0.06)

    text = page_text(visualizers.evaluate_predictions(predictions, column(ph, "ph")).visualization)
    assert "1 of 301 samples got no prediction" in text
    assert f"off by {error(table, ph):.3f}" in text


def test_known_samples_take_out_an_offset_and_a_threshold_is_refused(fitted):
    counts, ph = gradient(2, n=60)
    inputs = {"classifier": fitted.regressor, **artifacts(counts)}
    table = frame(methods.predict_samples(**inputs, known=column(ph[:20] + 2)).predictions)
    assert np.mean(table["prediction"] - ph) == pytest.approx(2, abs=0.35)
    with pytest.raises(ValueError, match="A regressor has no classes"):
        methods.predict_samples(**inputs, positive_class="7", specificity=0.9)


def test_a_number_that_follows_depth_alone_is_no_better_than_the_median():
    def make(seed, n):
        depths = [600, 1200, 2400, 4800]
        counts, labels = cohort(seed, n, effect=0, depth=depths, classes="1234")
        return counts, labels.astype(float)

    fitted, (counts, truth) = validated(*make(0, 100)), make(1, 400)
    assert error(predict(fitted.model, counts), truth) > 0.95 * np.abs(truth - 2.5).mean()
    assert error(fitted.validation.controls[DEPTH], make(0, 100)[1]) < 0.1


def test_intervals_cover_new_subjects_when_subjects_were_sampled_again_and_again():
    counts, ph = gradient(3, n=60, effect=1)
    copies = pd.concat((counts + i).add_suffix(f"-{i}", axis=0) for i in range(4))
    subjects = pd.Series(copies.index.str[:-2], copies.index, name="subject")
    model = validated(copies, subjects.map(ph).rename("ph"), subjects, cv=2).model
    counts, ph = gradient(4, n=400, effect=1)
    assert covered(predict(model, counts), ph) == pytest.approx(0.9, abs=0.07)


def test_a_number_is_learned_within_studies_whose_levels_differ():
    parts = [gradient(seed, n=30) for seed in range(3)]
    counts = merged(*(counts for counts, _ in parts))
    ph = pd.concat(ph + 3 * seed for seed, (_, ph) in enumerate(parts))
    study = ("lab" + counts.index.to_series().str[0]).rename("lab")
    table = validated(counts, ph, study=study).validation.predictions
    for _, rows in table.groupby("fold"):
        assert rows["prediction"].corr(rows["truth"], "spearman") > 0.85


def test_each_action_points_to_the_other_for_the_wrong_kind_of_column():
    counts, ph = gradient(0, n=20)
    with pytest.raises(ValueError, match="regress-samples"):
        methods.fit_auto(**artifacts(counts), metadata=column(ph))
    with pytest.raises(ValueError, match="classify-samples"):
        methods.fit_regressor(**artifacts(counts), metadata=column(cohort(0, n=20)[1]))
