"""Peers for feature extraction: Python pipelines from videos and photos to ResNet features."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import batched, islice
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import onnxruntime
import timm
import torch
from onnxruntime import quantization
from PIL import Image

IMAGE_SIZE = 224
BATCH_SIZE = 8
CORE_COUNT = len(os.sched_getaffinity(0))
# This bounds the decoded frames in memory.
MAX_PENDING_BATCHES = CORE_COUNT + 1
CASCADE_PATH = cv2.data.haarcascades + "haarcascade_frontalface_default.xml"
# The tuned detector runs on a copy of the frame with this height in pixels.
TUNED_DETECTION_HEIGHT = 240

Array = Any
Detector = Any
Session = Any

# A CascadeClassifier is not thread-safe, so each thread has one.
thread_state = threading.local()


class NormalizingResNet(torch.nn.Module):  # type: ignore[misc]
    """A ResNet that takes uint8 NHWC images, so that normalization is part of the ONNX graph."""

    def __init__(self, backbone: str) -> None:
        super().__init__()
        self.resnet = timm.create_model(f"{backbone}.a1_in1k", pretrained=True, num_classes=0)
        for key in ("mean", "std"):
            values = torch.tensor(self.resnet.pretrained_cfg[key])
            self.register_buffer(key, 255 * values.view(1, 3, 1, 1))
        self.eval()

    def forward(self, pixels: Array) -> Array:
        return self.resnet((pixels.permute(0, 3, 1, 2).float() - self.mean) / self.std)


class CalibrationReader(quantization.CalibrationDataReader):  # type: ignore[misc]
    """Supplies crops to the quantizer as one batch."""

    def __init__(self, crops: Array) -> None:
        self.batches = iter([{"pixels": crops}])

    def get_next(self) -> dict[str, Array] | None:
        return next(self.batches, None)


@dataclass(frozen=True)
class Sessions:
    """The ONNX Runtime sessions of one backbone. Each run uses one thread."""

    fp32: Session
    int8: Session


def create_sessions(backbone: str, output_directory: Path, calibration_crops: Array) -> Sessions:
    """Exports and quantizes backbone, unless output_directory has the files, and loads them."""
    fp32_path = output_directory / f"{backbone}-fp32.onnx"
    int8_path = output_directory / f"{backbone}-int8.onnx"
    if not int8_path.exists():
        torch.onnx.export(
            NormalizingResNet(backbone),
            (torch.from_numpy(calibration_crops),),
            fp32_path,
            input_names=["pixels"],
            dynamic_shapes=({0: "batch"},),
            external_data=False,
            verbose=False,
        )
        quantization.quantize_static(
            fp32_path,
            int8_path,
            CalibrationReader(calibration_crops),
            per_channel=True,
            activation_type=quantization.QuantType.QUInt8,
            weight_type=quantization.QuantType.QInt8,
        )
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return Sessions(
        fp32=onnxruntime.InferenceSession(fp32_path, options),
        int8=onnxruntime.InferenceSession(int8_path, options),
    )


def read_frames(videos: Iterable[Path]) -> Iterator[Array]:
    """Yields the BGR frames of all videos."""
    for video in videos:
        capture = cv2.VideoCapture(str(video))
        while True:
            has_frame, frame = capture.read()
            if not has_frame:
                break
            yield frame


def map_batches[Item](
    process_batch: Callable[[tuple[Item, ...]], Array], items: Iterable[Item]
) -> Array:
    """Returns the concatenated results of process_batch on batches of items.

    The batches run on a thread pool while later items are read. The native calls release the GIL.
    """
    cv2.setNumThreads(1)
    futures: list[Future[Array]] = []
    with ThreadPoolExecutor(CORE_COUNT) as pool:
        for batch in batched(items, BATCH_SIZE, strict=False):
            futures.append(pool.submit(process_batch, batch))
            if len(futures) > MAX_PENDING_BATCHES:
                futures[-MAX_PENDING_BATCHES - 1].result()
    return np.concatenate([future.result() for future in futures])


def get_thread_detector() -> Detector:
    if not hasattr(thread_state, "detector"):
        thread_state.detector = cv2.CascadeClassifier(CASCADE_PATH)
    return thread_state.detector


def crop_face(frame: Array, is_tuned: bool) -> Array:
    """Returns an RGB crop of the largest face and a margin, or of the whole frame if it has none.

    is_tuned detects on a downscaled copy with a coarser scale step, instead of OpenCV's defaults.
    """
    detector = get_thread_detector()
    gray = cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY)
    if is_tuned:
        scale = TUNED_DETECTION_HEIGHT / len(frame)
        downscaled = cv2.resize(gray, None, fx=scale, fy=scale)
        boxes = detector.detectMultiScale(downscaled, scaleFactor=1.2, minSize=(48, 48))
    else:
        scale = 1.0
        boxes = detector.detectMultiScale(gray)

    region = frame
    if len(boxes) > 0:
        largest_box = max(boxes, key=lambda box: int(box[2]))
        x, y, size, _ = (int(value / scale) for value in largest_box)
        margin = size // 4
        top = max(0, y - margin)
        left = max(0, x - margin)
        region = frame[top : y + size + margin, left : x + size + margin]
    return cv2.cvtColor(cv2.resize(region, (IMAGE_SIZE, IMAGE_SIZE)), cv2.COLOR_BGR2RGB)


def embed_crops(session: Session, crops: Iterable[Array]) -> Array:
    return session.run(None, {"pixels": np.stack(list(crops))})[0]


def embed_video_baseline(network: NormalizingResNet, video: Path, max_frames: int) -> Array:
    """Runs OpenCV's default detector and then PyTorch, each on all cores."""
    cv2.setNumThreads(CORE_COUNT)
    frames = islice(read_frames([video]), max_frames)
    crops = torch.from_numpy(np.stack([crop_face(frame, is_tuned=False) for frame in frames]))
    with torch.inference_mode():
        return torch.cat([network(batch) for batch in crops.split(BATCH_SIZE)])


def embed_videos_tuned(session: Session, videos: list[Path]) -> Array:
    """Runs the tuned detector and ONNX Runtime on a thread pool, concurrently with decoding."""

    def embed_frames(frames: tuple[Array, ...]) -> Array:
        return embed_crops(session, [crop_face(frame, is_tuned=True) for frame in frames])

    return map_batches(embed_frames, read_frames(videos))


def embed_repeatedly(session: Session, crop: Array, repeat_count: int) -> Array:
    """Runs only the network, whose throughput is an upper bound on that of the tuned pipeline."""
    return map_batches(lambda crops: embed_crops(session, crops), [crop] * repeat_count)


def embed_photos(session: Session, photos: list[Path], use_draft: bool) -> Array:
    """Decodes and resizes with Pillow. use_draft enables its reduced-resolution JPEG decoding."""

    def read_photo(path: Path) -> Array:
        with Image.open(path) as image:
            if use_draft:
                image.draft("RGB", (IMAGE_SIZE, IMAGE_SIZE))
            return np.asarray(image.resize((IMAGE_SIZE, IMAGE_SIZE), Image.Resampling.BICUBIC))

    return map_batches(lambda paths: embed_crops(session, map(read_photo, paths)), photos)
