"""Times the ResNets on a GPU in Setspan and in PyTorch.

The times are from uint8 images in host memory to features in host memory.

usage: gpu.py FEATURES_TEST_BINARY DEVICE
"""

import os
import re
import statistics
import subprocess
import sys
import time
from typing import Any

import timm
import torch

from markdown_table import print_header, print_row

BACKBONES = ("resnet18", "resnet50")
IMAGE_SIZE = 224
BATCH_SIZE = 64
BATCH_COUNT = 200
WARMUP_BATCH_COUNT = 20
ROUND_COUNT = 3


def measure_setspan(test_binary: str, backbone: str, device: str) -> float:
    """Returns the images per second that the Go benchmark reports."""
    options = ["-test.run=^$", f"-test.bench=GPU/{backbone}", f"-test.benchtime={BATCH_COUNT}x"]
    environment = {**os.environ, "SETSPAN_TEST_GPU": device}
    output = subprocess.check_output([test_binary, *options], env=environment, text=True)
    match = re.search(r"([\d.]+) images/s", output)
    if match is None:
        raise RuntimeError(f"benchmark GPU/{backbone} gave no images/s:\n{output}")
    return float(match[1])


def measure_pytorch(backbone: str, device: str, use_fp16: bool) -> float:
    """Returns the images per second of eager PyTorch.

    FP32 has the default settings. FP16 also uses channels-last layout and cuDNN autotuning.
    """
    torch.backends.cudnn.benchmark = use_fp16
    dtype = torch.float16 if use_fp16 else torch.float32
    layout = torch.channels_last if use_fp16 else torch.contiguous_format
    model: Any = timm.create_model(f"{backbone}.a1_in1k", pretrained=True, num_classes=0)
    model = model.eval().to(device, dtype, memory_format=layout)
    mean = 255 * torch.tensor(model.pretrained_cfg["mean"], device=device, dtype=dtype)
    std = 255 * torch.tensor(model.pretrained_cfg["std"], device=device, dtype=dtype)
    mean = mean.view(3, 1, 1)
    std = std.view(3, 1, 1)
    images = torch.randint(256, (BATCH_SIZE, IMAGE_SIZE, IMAGE_SIZE, 3), dtype=torch.uint8)

    def run_batches(batch_count: int) -> None:
        with torch.inference_mode():
            for _ in range(batch_count):
                batch = images.to(device).permute(0, 3, 1, 2).to(dtype, memory_format=layout)
                model((batch - mean) / std).float().cpu()

    run_batches(WARMUP_BATCH_COUNT)
    start_time = time.perf_counter()
    run_batches(BATCH_COUNT)
    return BATCH_COUNT * BATCH_SIZE / (time.perf_counter() - start_time)


def main(test_binary: str, device: str) -> None:
    device_name = torch.cuda.get_device_name(device)
    print(f"Images per second on {device_name}, medians of {ROUND_COUNT} rounds.\n")
    print_header(
        "Network",
        "Setspan",
        "PyTorch FP32",
        "Speedup (target 2)",
        "PyTorch FP16",
        "Speedup (target 1)",
    )
    for backbone in BACKBONES:
        setspan_rates = []
        fp32_rates = []
        fp16_rates = []
        for _ in range(ROUND_COUNT):
            setspan_rates.append(measure_setspan(test_binary, backbone, device))
            fp32_rates.append(measure_pytorch(backbone, device, use_fp16=False))
            fp16_rates.append(measure_pytorch(backbone, device, use_fp16=True))
        setspan_rate = statistics.median(setspan_rates)
        cells = [backbone, f"{setspan_rate:.0f}"]
        for peer_rate in (statistics.median(fp32_rates), statistics.median(fp16_rates)):
            cells += [f"{peer_rate:.0f}", f"{setspan_rate / peer_rate:.2f}"]
        print_row(*cells)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
