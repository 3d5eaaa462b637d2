"""Compares `setspan adapt` and `eval` with SciPy and skada.

Prints the last table of docs/benchmarks/adaptation-tables.md. The time to fit and predict excludes
start-up and reading files. Accuracies are means and times are medians.

usage: adapt_peers.py SETSPAN DATA
"""

import json
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import permutations
from pathlib import Path
from statistics import mean, median

import numpy as np
import scipy.io
import scipy.linalg
from numpy.typing import NDArray
from skada import CORAL
from sklearn.svm import LinearSVC

from markdown_table import print_row, print_section_header

SUBSPACE_DIM = 20
RUN_COUNT = 3
# With -v, the last such line of a command has the duration of fitting or of predicting.
DURATION_PATTERN = re.compile(r" in ([\d.]+) s\n")

Array = NDArray[np.float64]


@dataclass(frozen=True)
class Domain:
    features: Array
    labels: NDArray[np.int64]


@dataclass(frozen=True)
class Result:
    accuracy: float
    compute_seconds: float
    # The wall-clock time of both setspan processes. It is None for a peer.
    process_seconds: float | None = None


def read_domain(path: Path) -> Domain:
    if path.suffix == ".npz":
        with np.load(path) as archive:
            return Domain(archive["features"].astype(float), archive["labels"])
    variables = scipy.io.loadmat(path)
    return Domain(variables["fts"].astype(float), variables["labels"].ravel().astype(np.int64))


def standardize_features(features: Array) -> Array:
    """Scales each row to unit L1 norm, and then each column to zero mean and unit variance."""
    normalized = features / np.abs(features).sum(axis=1, keepdims=True)
    std = normalized.std(axis=0)
    return np.asarray((normalized - normalized.mean(axis=0)) / np.where(std > 0, std, 1))


def compute_pca_basis(features: Array) -> Array:
    _, _, vt = scipy.linalg.svd(features, full_matrices=False)
    return np.asarray(vt[:SUBSPACE_DIM].T)


def compute_geodesic_metric(source_basis: Array, target_basis: Array) -> Array:
    """Returns the n×n matrix ∫₀¹ Φ(t) Φ(t)ᵀ dt, for the geodesic Φ between two n×d bases.

    This is the textbook construction, which completes source_basis to an n×n orthogonal matrix.
    """
    complement = scipy.linalg.null_space(source_basis.T)
    u, cosines, vt = scipy.linalg.svd(source_basis.T @ target_basis)
    angles = np.maximum(np.arccos(np.minimum(cosines, 1)), 1e-12)
    directions = complement.T @ target_basis @ vt.T / np.sin(angles)
    complement_rotation = np.hstack([directions, scipy.linalg.null_space(directions.T)])
    rotation = scipy.linalg.block_diag(u, complement_rotation)
    full_basis = np.hstack([source_basis, complement]) @ rotation

    # These are the integrals of cos²(θt), cos(θt) sin(θt) and sin²(θt) for each angle θ.
    cos_cos = 0.5 + np.sin(2 * angles) / (4 * angles)
    cos_sin = np.sin(angles) ** 2 / (2 * angles)
    sin_sin = 1 - cos_cos
    feature_dim = len(source_basis)
    integrals = np.zeros((feature_dim, feature_dim))
    integrals[: 2 * SUBSPACE_DIM, : 2 * SUBSPACE_DIM] = np.block(
        [[np.diag(cos_cos), np.diag(cos_sin)], [np.diag(cos_sin), np.diag(sin_sin)]]
    )
    return np.asarray(full_basis @ integrals @ full_basis.T)


def evaluate_scipy_geodesic(source: Domain, target: Domain, use_square_root: bool) -> float:
    """Returns the accuracy of 1-nearest neighbor under the geodesic metric.

    use_square_root maps the features by the metric's square root, as implementations commonly do
    for a classifier that accepts no metric.
    """
    source_features = standardize_features(source.features)
    target_features = standardize_features(target.features)
    metric = compute_geodesic_metric(
        compute_pca_basis(source_features), compute_pca_basis(target_features)
    )
    if use_square_root:
        metric_root = scipy.linalg.sqrtm(metric).real
        source_features = source_features @ metric_root
        target_features = target_features @ metric_root
        weighted_source = source_features
    else:
        weighted_source = source_features @ metric
    # The target row's squared norm is omitted, since it does not change the minimum's index.
    source_squared_norms = (weighted_source * source_features).sum(axis=1)
    distances = source_squared_norms - 2 * target_features @ weighted_source.T
    predictions = source.labels[distances.argmin(axis=1)]
    return float((predictions == target.labels).mean())


def evaluate_coral_svm(source: Domain, target: Domain) -> float:
    """Returns the accuracy of skada's CORAL with a linear SVM.

    A linear SVM is more accurate than RBF kernels on the pairs whose source is amazon or dslr.
    """
    source_features = standardize_features(source.features)
    target_features = standardize_features(target.features)
    source_count = len(source_features)
    target_count = len(target_features)
    features = np.vstack([source_features, target_features])
    # In skada, label -1 means unlabeled, and a negative domain is a target.
    labels = np.concatenate([source.labels, np.full(target_count, -1)])
    domains = np.concatenate([np.full(source_count, 1), np.full(target_count, -2)])
    model = CORAL(LinearSVC(C=1e-3)).fit(features, labels, sample_domain=domains)
    return float((model.predict(target_features) == target.labels).mean())


def parse_duration(verbose_output: str) -> float:
    durations = DURATION_PATTERN.findall(verbose_output)
    if not durations:
        raise RuntimeError(f"no match for {DURATION_PATTERN.pattern!r} in:\n{verbose_output}")
    return float(durations[-1])


def measure_setspan(executable: str, source: Path, target: Path, *adapt_flags: str) -> Result:
    run_command = partial(subprocess.run, check=True, capture_output=True, text=True)
    with tempfile.TemporaryDirectory() as temporary_directory:
        model_path = Path(temporary_directory, "model")
        flags = ["-o", str(model_path), "--normalize=l1", "-v", *adapt_flags]
        start_time = time.perf_counter()
        adaptation = run_command([executable, "adapt", source, target, *flags])
        evaluation = run_command([executable, "eval", model_path, target, "--each", "--json", "-v"])
        process_seconds = time.perf_counter() - start_time
    return Result(
        accuracy=json.loads(evaluation.stdout)["accuracy"],
        compute_seconds=parse_duration(adaptation.stderr) + parse_duration(evaluation.stderr),
        process_seconds=process_seconds,
    )


def measure_peer(evaluate: Callable[[Domain, Domain], float], source: Path, target: Path) -> Result:
    source_domain = read_domain(source)
    target_domain = read_domain(target)
    start_time = time.perf_counter()
    accuracy = evaluate(source_domain, target_domain)
    return Result(accuracy, compute_seconds=time.perf_counter() - start_time)


def write_random_domain(path: Path, seed: int) -> Path:
    """Writes 1,000 rows of 2,048 features. The 10 class means are the same for every seed."""
    row_count = 1000
    feature_dim = 2048
    class_count = 10
    class_means = np.random.default_rng(0).normal(size=(class_count, feature_dim))
    labels = np.arange(row_count) % class_count
    noise = np.random.default_rng(seed).normal(size=(row_count, feature_dim))
    features = np.abs(1 + 0.2 * class_means[labels] + noise)
    np.savez(path, features=features.astype(np.float32), labels=labels)
    return path


def print_results(data_name: str, implementation: str, results: list[Result]) -> None:
    accuracy = mean(result.accuracy for result in results)
    compute_seconds = median(result.compute_seconds for result in results)
    process_times = [
        result.process_seconds for result in results if result.process_seconds is not None
    ]
    process_cell = f"{median(process_times):.2f}" if process_times else ""
    cells = (f"{100 * accuracy:.1f}", f"{compute_seconds:.2f}", process_cell)
    print_row(data_name, implementation, *cells)


def print_office_rows(executable: str, data_directory: str) -> None:
    data_name = "Office-Caltech, 12 pairs"
    domain_paths = sorted(Path(data_directory, "office", "surf").glob("*.mat"))
    pairs = list(permutations(domain_paths, 2))
    results = [measure_setspan(executable, source, target) for source, target in pairs]
    print_results(data_name, "Setspan, default", results)
    results = [measure_peer(evaluate_coral_svm, source, target) for source, target in pairs]
    print_results(data_name, "skada's CORAL, linear SVM", results)


def print_random_rows(executable: str, temporary_directory: str) -> None:
    data_name = "Random, 1,000 × 2,048 per domain"
    source = write_random_domain(Path(temporary_directory, "source.npz"), seed=1)
    target = write_random_domain(Path(temporary_directory, "target.npz"), seed=2)
    flags = ("--classifier=nn", f"--dim={SUBSPACE_DIM}")
    results = [measure_setspan(executable, source, target, *flags) for _ in range(RUN_COUNT)]
    print_results(data_name, "Setspan, geodesic", results)
    for implementation, use_square_root in (
        ("SciPy, n×n metric", False),
        ("SciPy, n×n metric and its square root", True),
    ):
        evaluate = partial(evaluate_scipy_geodesic, use_square_root=use_square_root)
        results = [measure_peer(evaluate, source, target) for _ in range(RUN_COUNT)]
        print_results(data_name, implementation, results)


def main(executable: str, data_directory: str) -> None:
    print_section_header(
        "Comparison with other implementations",
        "Data",
        "Implementation",
        "Accuracy",
        "Fit and predict, s",
        "Both processes, s",
    )
    print_office_rows(executable, data_directory)
    with tempfile.TemporaryDirectory() as temporary_directory:
        print_random_rows(executable, temporary_directory)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
