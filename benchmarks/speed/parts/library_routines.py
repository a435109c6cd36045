"""The libraries' counterparts of our routines, with the signatures of ours, for `own_routines.py`.

Each imports its library on first use, as the product would.
"""

from mindload.lazy import mne, np, pd, scipy, sklearn


def ica(data, components, tolerance=None):
    from picard import picard

    settings = {"ortho": False, "extended": True, "tol": tolerance or 1e-3, "w_init": np.eye(components)}
    whitening, unmixing, _ = picard(data, n_components=components, **settings)
    return unmixing @ whitening, True


def iclabel(unmixing, data, rate, channels):
    from mne_icalabel.iclabel import iclabel_label_components

    from mindload_preprocessing.montage import positioned_info

    raw = mne.io.RawArray(data, positioned_info(channels, rate), verbose="error")
    fitted = mne.preprocessing.ICA(method="infomax", fit_params={"extended": True})
    fitted.info, fitted.ch_names, fitted.current_fit = raw.info, raw.ch_names, "raw"
    fitted.n_components_, fitted.pca_explained_variance_ = len(unmixing), np.ones(len(unmixing))
    fitted.pca_components_ = unmixing * data.std()
    fitted.unmixing_matrix_ = fitted.mixing_matrix_ = np.eye(len(unmixing))
    return iclabel_label_components(raw, fitted, inplace=False, backend="onnx")


def oas(signals):
    return np.array([sklearn.covariance.oas(epoch.T)[0] for epoch in signals])


def matrix_function(matrices, function):
    from pyriemann.geometry.base import logm

    assert function is np.log
    return logm(matrices)


def tangent_vectors(matrices, whitener):
    from pyriemann.geometry.tangentspace import tangent_space

    return tangent_space(matrices, np.linalg.inv(whitener @ whitener))


def logarithms(matrices):
    """From NumPy's eigenvectors, as in pyRiemann, but without the time of its import."""
    values, vectors = np.linalg.eigh(matrices)
    return (vectors * np.log(values)[..., None, :]) @ vectors.mT


def mean(matrices, tolerance):
    from pyriemann.geometry.mean import mean_riemann

    return mean_riemann(matrices, tol=tolerance * np.sqrt(matrices.shape[-1])), None  # `tlcenter` takes the mean alone


def diagonaliser(matrices, start):
    from pyriemann.geometry.ajd import ajd_pham

    return ajd_pham(start @ matrices @ start.T)[0] @ start


def refitting(x, fit):
    """A trainer that calls `fit(rows, labels)` for each split."""
    from mindload_models.classifiers import Trainer

    return type("Refitting", (Trainer,), {"fit": staticmethod(fit)})(x)


def svm(x, settings):
    from mindload_models.chains import FittedEstimator

    def fit(rows, labels):
        return FittedEstimator(sklearn.svm.SVC(C=settings.c, class_weight="balanced").fit(x[rows], labels))

    return refitting(x, fit)


def approximate_svm(x, settings):
    from mindload_models.svm import KernelScores

    gamma = 1 / (x.shape[1] * x.var())
    nystroem = sklearn.kernel_approximation.Nystroem(gamma=gamma, n_components=settings.landmarks, random_state=0)
    mapped = nystroem.fit_transform(x)

    def fit(rows, labels):
        machine = sklearn.svm.LinearSVC(C=settings.c, loss="hinge", tol=0.1, class_weight="balanced")  # libLINEAR's tol
        machine.fit(mapped[rows], labels)
        weights = nystroem.normalization_.T @ machine.coef_.T
        return KernelScores(nystroem.components_, gamma, weights, machine.intercept_)

    return refitting(x, fit)


def ridge(x, settings, disturbance, repeats):
    from mindload_models.ridge import RidgeScores

    squashed = np.tanh(x / settings.knee).astype(np.float32)
    centre = squashed.mean(axis=0)
    changes = np.tanh((x[disturbance.rows] + disturbance.shifts) / settings.knee) - squashed[disturbance.rows]
    changes *= np.sqrt(disturbance.weight * len(x) / len(changes))
    scatter, cells = squashed - centre, 2 * repeats.people + repeats.labels
    for cell in np.unique(cells):
        scatter[cells == cell] -= repeats.share * scatter[cells == cell].mean(axis=0)
    penalty = settings.penalty * scatter.var(axis=0).sum()

    def fit(rows, labels):
        design = np.vstack([scatter[rows], changes], dtype=np.float32)
        contrast = pd.Series(len(rows) * (labels - 0.5) / np.bincount(labels)[labels] / (1 - repeats.share))
        contrast -= contrast.groupby(repeats.people[rows]).transform("mean")
        regression = sklearn.linear_model.Ridge(penalty * len(rows), fit_intercept=False, copy_X=False)
        weights = regression.fit(design, np.append(contrast, np.zeros(len(changes)))).coef_[:, None]
        return RidgeScores(weights, -centre @ weights, True, settings.knee)

    return refitting(x, fit)


def auc(positive, values):
    return sklearn.metrics.roc_auc_score(positive, values)


def holm(p):
    from statsmodels.stats.multitest import multipletests

    return multipletests(p, method="holm")[1]


def wilcoxon(differences):
    differences = np.round(differences, 12)
    return float(scipy.stats.wilcoxon(differences).pvalue) if np.count_nonzero(differences) > 1 else 1.0


def eegnet(channels, filters, depth, kernel, dropout):
    from braindecode.models import EEGNet
    from torch import nn

    encoder = EEGNet(channels, 2, 256, F1=filters, D=depth, kernel_length=kernel, drop_prob=dropout)
    encoder.final_layer, encoder.width = nn.Identity(), filters * depth
    return encoder


def elu():
    from torch import nn

    return nn.ELU()


def dropout(share):
    from torch import nn

    return nn.Dropout(share)


def conformer_filters(temporal, spatial):
    from torch import nn

    return nn.Sequential(temporal, spatial)


def attention(layers, heads, dropout):
    return layers
