"""The DectICO learner: score each rung, keep the smallest best one, and calibrate its SVM."""

from collections.abc import Sequence
from itertools import islice

import numpy as np
import pandas as pd

from ...support.threads import thread_map
from ..calibration import calibrate
from ..folds import Split, inner_folds
from ..matrix_classifier import MatrixClassifier
from ..weights import centre_studies, scoring_weights
from .kernels import rbf_width
from .ladder import descend, rung_sizes, standardise
from .pairs import class_scores
from .records import DecticoFit, DecticoSettings, RbfSvm
from .svm import fit_svm

INNER_FOLDS = 5


def _z_scores(
    values: np.ndarray, y: np.ndarray, study: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """`standardise` on all samples, once their studies are centred."""
    return standardise(centre_studies(values, y, study), np.arange(len(y)), len(y))


def held_out_scores(
    values: np.ndarray,
    y: np.ndarray,
    split: Split,
    sizes: Sequence[int],
    settings: DecticoSettings,
    study: np.ndarray | None = None,
) -> np.ndarray:
    """Run a ladder on the training rows, and score the others: rungs by samples by classes."""
    train, n = split[0], len(split[0])
    z = standardise(centre_studies(values, y, study, train), np.concatenate(split), n)[0]
    train_study = None if study is None else study[train]
    rungs = descend(z, y[train], sizes, settings, train_study)
    # The ladder can then free the top rung as it leaves it.
    del z
    scores = []
    for rung in rungs:
        similarity = rung.similarity(n)
        machines = fit_svm(similarity[:n], y[train], settings.cost, train_study)
        scores.append(class_scores(machines.decisions(similarity[n:]), y.max() + 1))
    return np.array(scores)


def leave_one_out_accuracy(
    values: np.ndarray,
    y: np.ndarray,
    settings: DecticoSettings,
    n_jobs: int,
    study: np.ndarray | None = None,
) -> np.ndarray:
    """The paper's score for each rung. The features are chosen on all samples, so it flatters."""
    from .leave_one_out import leave_one_out

    sizes = rung_sizes(values.shape[1], settings.ladder)
    rungs = descend(_z_scores(values, y, study)[0], y, sizes, settings, study)

    def score(similarity: np.ndarray) -> np.ndarray:
        return class_scores(leave_one_out(similarity, y, settings.cost, study), y.max() + 1)

    scores = thread_map(score, (rung.similarity(len(y)) for rung in rungs), n_jobs)
    return _balanced_accuracy(np.array(list(scores)), y, study)


def _balanced_accuracy(scores: np.ndarray, y: np.ndarray, study: np.ndarray | None) -> np.ndarray:
    # Rounded, so that rungs with equal scores compare as equal.
    return np.round((scores.argmax(axis=-1) == y) @ scoring_weights(y, study), 12)


def smallest_best(accuracy: np.ndarray) -> int:
    """The position of the best rung; the last of equals has the fewest features."""
    return int(np.flatnonzero(accuracy == accuracy.max())[-1])


def _fit_rung(
    values: np.ndarray,
    y: np.ndarray,
    sizes: Sequence[int],
    settings: DecticoSettings,
    study: np.ndarray | None,
) -> tuple[np.ndarray, np.ndarray, RbfSvm]:
    """The features of the last of these rungs from the best down, their VIP, and its SVM."""
    z, means, factors = _z_scores(values, y, study)
    [rung] = islice(descend(z, y, sizes, settings, study), len(sizes) - 1, None)
    machines = fit_svm(rung.similarity(len(y)), y, settings.cost, study)
    order = np.argsort(-rung.vip, kind="stable")
    selected, supports = rung.features[order], np.flatnonzero(machines.packed.any(axis=1))
    svm = RbfSvm(
        means=means[selected],
        factors=factors[selected],
        bounds=np.array([rung.z.min(axis=0), rung.z.max(axis=0)])[:, order],
        support=rung.z[np.ix_(supports, order)],
        gamma=rbf_width(rung.gram),
        coefficients=machines.coefficients(supports),
        intercepts=machines.intercepts,
    )
    return selected, rung.vip[order], svm


class DectICO(MatrixClassifier):
    """An SVM on features from a ladder of kernel PLS rankings; `model_` is a `DecticoFit`.

    `ladder` has the rungs' sizes, falling; by default the features are halved. With `dynamic`, each
    rung ranks its features afresh, with `n_components` components of `kernel`. `rung_selection` is
    "inner" (folds, which `random_state` deals) or "loocv" (the paper's). `cost` is the SVM's C.
    """

    def __init__(
        self,
        ladder: Sequence[int] | None = None,
        dynamic: bool = DecticoSettings.dynamic,
        rung_selection: str = DecticoSettings.rung_selection,
        kernel: str = DecticoSettings.kernel,
        n_components: int = DecticoSettings.n_components,
        cost: float = DecticoSettings.cost,
        random_state: int = 0,
        n_jobs: int | None = 1,
    ) -> None:
        self.ladder = ladder
        self.dynamic = dynamic
        self.rung_selection = rung_selection
        self.kernel = kernel
        self.n_components = n_components
        self.cost = cost
        self.random_state = random_state
        self.n_jobs = n_jobs

    def settings(self) -> DecticoSettings:
        """The parameters as they are stored; wrong ones are refused."""
        return DecticoSettings(
            ladder=() if self.ladder is None else tuple(map(int, self.ladder)),
            dynamic=bool(self.dynamic),
            rung_selection=self.rung_selection,
            kernel=self.kernel,
            n_components=int(self.n_components),
            cost=float(self.cost),
        )

    def _fit_model(
        self, values: np.ndarray, y: np.ndarray, groups: np.ndarray, study: np.ndarray | None
    ) -> DecticoFit:
        settings = self.settings()
        sizes = rung_sizes(values.shape[1], settings.ladder)
        splits = inner_folds(y, groups, INNER_FOLDS, self.random_state, study)

        def score(split: Split) -> np.ndarray:
            return held_out_scores(values, y, split, sizes, settings, study)

        scores = np.empty((len(sizes), len(y), y.max() + 1))
        for (_, test), fold in zip(splits, thread_map(score, splits, self._threads), strict=True):
            scores[:, test] = fold
        inner = _balanced_accuracy(scores, y, study)
        if settings.rung_selection == "loocv":
            chosen = smallest_best(
                leave_one_out_accuracy(values, y, settings, self._threads, study)
            )
        else:
            chosen = smallest_best(inner)

        selected, vip, svm = _fit_rung(values, y, sizes[: chosen + 1], settings, study)
        scored = scoring_weights(y, study) > 0
        return DecticoFit(
            settings=settings,
            n_features=values.shape[1],
            selected=selected,
            vip=vip,
            svm=svm,
            calibration=calibrate(scores[chosen, scored], y[scored]),
            ladder=pd.DataFrame({"features": sizes, "inner": inner}),
            chosen=chosen,
            inner_folds=len(splits),
        )
