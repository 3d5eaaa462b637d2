"""Peers for training: the log head and fine-tuning in PyTorch, geometry in pymanopt and NumPy."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pymanopt
import timm
import torch

BATCH_SIZE = 32
IMAGE_SIZE = 224
ANCHOR_LEARNING_RATE = 0.01
# This bounds the Frobenius norm of an anchor's step in its tangent space.
MAX_ANCHOR_STEP_NORM = 0.1

Module = Any
Tensor = Any
# Each call runs the operation that is timed once.
Step = Callable[[], object]


def compute_log_map(anchors: Tensor, bases: Tensor) -> Tensor:
    """Returns Log_K(X) = U atan(S) Vᵀ, where U S Vᵀ = (I − KKᵀ) X (KᵀX)⁻¹.

    anchors K is (Q, d, m), bases X is (B, d, m), and the result is (B, Q, d, m).
    """
    projections = anchors.mT @ bases[:, None]
    residuals = bases[:, None] - anchors @ projections
    scaled_residuals = torch.linalg.solve(projections, residuals, left=False)
    u, s, vh = torch.linalg.svd(scaled_residuals, full_matrices=False)
    return (u * torch.atan(s)[..., None, :]) @ vh


def compute_exp_map(anchors: Tensor, tangents: Tensor) -> Tensor:
    """Returns Exp_K(H) = (K V cos(S) + U sin(S)) Vᵀ, where H = U S Vᵀ. All shapes are (Q, d, m)."""
    u, s, vh = torch.linalg.svd(tangents, full_matrices=False)
    return ((anchors @ vh.mT) * torch.cos(s)[:, None] + u * torch.sin(s)[:, None]) @ vh


def create_random_bases(count: int, feature_dim: int, subspace_dim: int) -> Tensor:
    return torch.linalg.qr(torch.randn(count, feature_dim, subspace_dim)).Q


def create_classifier(input_width: int, hidden_widths: tuple[int, ...], class_count: int) -> Module:
    layers = [torch.nn.Flatten(), torch.nn.Dropout(0.2)]
    width = input_width
    for hidden_width in hidden_widths:
        layers += [
            torch.nn.Linear(width, hidden_width),
            torch.nn.BatchNorm1d(hidden_width),
            torch.nn.ReLU(),
            torch.nn.Dropout(0.3),
        ]
        width = hidden_width
    return torch.nn.Sequential(*layers, torch.nn.Linear(width, class_count))


def create_training_step(
    *,
    feature_dim: int,
    subspace_dim: int,
    anchor_count: int,
    hidden_widths: tuple[int, ...],
    class_count: int,
) -> Step:
    """Returns a step of the log head, with Adam on the layers and Riemannian SGD on the anchors."""
    torch.manual_seed(0)
    anchors = create_random_bases(anchor_count, feature_dim, subspace_dim).requires_grad_()
    bases = create_random_bases(BATCH_SIZE, feature_dim, subspace_dim)
    labels = torch.arange(BATCH_SIZE) % class_count
    tangent_width = anchor_count * feature_dim * subspace_dim
    classifier = create_classifier(tangent_width, hidden_widths, class_count)
    optimizer = torch.optim.Adam(classifier.parameters(), fused=True)

    def run_step() -> None:
        optimizer.zero_grad()
        anchors.grad = None
        logits = classifier(compute_log_map(anchors, bases))
        torch.nn.functional.cross_entropy(logits, labels).backward()
        optimizer.step()
        with torch.no_grad():
            riemannian_gradient = anchors.grad - anchors @ (anchors.mT @ anchors.grad)
            gradient_norm = torch.linalg.matrix_norm(riemannian_gradient, keepdim=True)
            step_size = (MAX_ANCHOR_STEP_NORM / gradient_norm).clamp(max=ANCHOR_LEARNING_RATE)
            anchors.copy_(compute_exp_map(anchors, -step_size * riemannian_gradient))

    return run_step


def create_log_map_step(*, feature_dim: int, subspace_dim: int) -> Step:
    manifold = pymanopt.manifolds.Grassmann(feature_dim, subspace_dim)
    anchor = manifold.random_point()
    basis = manifold.random_point()
    return lambda: manifold.log(anchor, basis)


def create_pca_step(*, frame_count: int, feature_dim: int, subspace_dim: int) -> Step:
    """Returns PCA through the Gram matrix, which is several times as fast as NumPy's SVD."""
    features = np.random.default_rng(0).random((frame_count, feature_dim))

    def compute_basis() -> object:
        normalized = features / np.linalg.norm(features, axis=1, keepdims=True)
        eigenvalues, eigenvectors = np.linalg.eigh(normalized @ normalized.T)
        coefficients = eigenvectors[:, -subspace_dim:] / np.sqrt(eigenvalues[-subspace_dim:])
        return normalized.T @ coefficients

    return compute_basis


def create_finetuning_step(backbone: str, batch_size: int) -> Step:
    """Returns an Adam step on all layers, in float32 and channels-last layout.

    The network is in eval mode, so batch norm's statistics are frozen, as they are in Setspan.
    """
    class_count = 2
    network = timm.create_model(f"{backbone}.a1_in1k", pretrained=True, num_classes=class_count)
    network.eval().to(memory_format=torch.channels_last)
    images = torch.randn(batch_size, 3, IMAGE_SIZE, IMAGE_SIZE)
    images = images.contiguous(memory_format=torch.channels_last)
    labels = torch.arange(batch_size) % class_count
    optimizer = torch.optim.Adam(network.parameters(), lr=1e-6, fused=True)

    def run_step() -> None:
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(network(images), labels).backward()
        optimizer.step()

    return run_step
