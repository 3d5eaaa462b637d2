"""Computes reference features with timm, the library whose weights Setspan uses.

usage: timm_reference.py fixture FILE.npz
           writes the features that the Go tests expect
       timm_reference.py compare SETSPAN DIRECTORY
           prints the minimum cosine similarity between Setspan's and timm's features
"""

import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import timm
import torch
from numpy.typing import NDArray
from PIL import Image, ImageOps

BACKBONES = ("resnet18", "resnet50")
IMAGE_SIZE = 224

# An RGB image of shape (height, width, 3).
Pixels = NDArray[np.uint8]
# One row per image.
Features = NDArray[np.float32]


def embed_images(backbone: str, images: list[Pixels]) -> Features:
    """Runs the images one at a time, because their sizes can differ."""
    model: Any = timm.create_model(f"{backbone}.a1_in1k", pretrained=True, num_classes=0).eval()
    mean = torch.tensor(model.pretrained_cfg["mean"])
    std = torch.tensor(model.pretrained_cfg["std"])
    rows = []
    with torch.inference_mode():
        for image in images:
            normalized = (torch.tensor(image) / 255 - mean) / std
            batch = normalized.permute(2, 0, 1)[None]
            rows.append(model(batch)[0].numpy())
    return np.stack(rows)


def resize_image(image: Image.Image) -> Pixels:
    resized = image.convert("RGB").resize((IMAGE_SIZE, IMAGE_SIZE), Image.Resampling.BICUBIC)
    return np.asarray(resized)


def generate_test_pattern(width: int, height: int) -> Pixels:
    """Returns the image that features/timm_test.go generates. Integer arithmetic makes it exact."""
    y, x, channel = np.indices((height, width, 3))
    rings = ((x - 90) ** 2 + (y - 70) ** 2) // (40 + 25 * channel)
    tiles = 60 * ((x // 32 + y // 24 + channel) % 3)
    return np.asarray((rings + tiles) % 256, dtype=np.uint8)


def write_fixture(path: str) -> None:
    images = [
        generate_test_pattern(IMAGE_SIZE, IMAGE_SIZE),
        generate_test_pattern(97, 130),
        resize_image(Image.fromarray(generate_test_pattern(640, 360))),
    ]
    arrays: dict[str, Any] = {backbone: embed_images(backbone, images) for backbone in BACKBONES}
    np.savez_compressed(path, **arrays)


def extract_setspan_features(
    executable: str, backbone: str, image_directory: str
) -> tuple[Features, list[str]]:
    """Returns the FP32 features of each whole image in image_directory, and the images' paths."""
    with tempfile.TemporaryDirectory() as temporary_directory:
        output_path = Path(temporary_directory, "features.npz")
        command = [executable, "extract", image_directory, "-o", str(output_path), "--no-cache"]
        command += ["--backbone", backbone, "--size", str(IMAGE_SIZE), "--precision", "fp32"]
        command += ["--detect", "none", "--each"]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        with np.load(output_path) as archive:
            return archive["features"], archive["sources"].tolist()


def compare_features(executable: str, image_directory: str) -> None:
    for backbone in BACKBONES:
        actual, paths = extract_setspan_features(executable, backbone, image_directory)
        images = [resize_image(ImageOps.exif_transpose(Image.open(path))) for path in paths]
        expected = embed_images(backbone, images)
        norm_products = np.linalg.norm(actual, axis=1) * np.linalg.norm(expected, axis=1)
        similarities = (actual * expected).sum(axis=1) / norm_products
        min_index = similarities.argmin()
        print(
            f"{backbone}: minimum cosine similarity {similarities[min_index]:.5f}"
            f" over {len(paths)} images ({paths[min_index]})"
        )


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["fixture", fixture_path]:
            write_fixture(fixture_path)
        case ["compare", executable, image_directory]:
            compare_features(executable, image_directory)
        case _:
            sys.exit(__doc__)
