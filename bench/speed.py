"""Times Setspan and its Python peers, and prints docs/benchmarks/speed-tables.md.

usage: speed.py SETSPAN DATA WORK [ROUNDS]
"""

import re
import sys
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

import media_peers
import training_peers
from inputs import (
    CLIP_COUNT,
    PHOTO_COUNT,
    SEGMENT_FRAME_COUNT,
    VIDEO_FRAME_COUNT,
    Inputs,
    generate_inputs,
)
from markdown_table import print_row, print_section_header
from media_peers import Array, Sessions
from timing import Measurement, Runner, convert_to_throughput, create_timer

BACKBONE_TITLES = {"resnet18": "ResNet-18", "resnet50": "ResNet-50"}
FINETUNING_BENCHMARKS = {"resnet18": "ResNet18", "resnet50": "ResNet50"}

# The peers process only part of each input, to limit the run time.
BASELINE_FRAME_COUNT = 16
NETWORK_ONLY_FRAME_COUNT = 320
PEER_PHOTO_COUNT = 32


def print_video_table(
    runner: Runner, inputs: Inputs, sessions: dict[str, Sessions], crops: Array
) -> None:
    print_section_header(
        "Every frame of a video, frames per second",
        "Network",
        "Video",
        "Setspan",
        "Baseline",
        "Tuned",
        "Network only",
        "Speedup over tuned",
        "Fraction of network only",
    )
    for backbone, title in BACKBONE_TITLES.items():
        model_path = runner.get_model_path(backbone)
        network = media_peers.NormalizingResNet(backbone)
        session = sessions[backbone].int8
        for resolution, video in inputs.videos.items():
            segment = inputs.segments[resolution]
            setspan_timer = runner.create_command_timer(
                "predict", model_path, video, "--frames", 0, "--no-cache"
            )
            baseline_timer = create_timer(
                partial(media_peers.embed_video_baseline, network, segment, BASELINE_FRAME_COUNT)
            )
            tuned_timer = create_timer(
                partial(media_peers.embed_videos_tuned, session, [segment, segment])
            )
            network_timer = create_timer(
                partial(media_peers.embed_repeatedly, session, crops[0], NETWORK_ONLY_FRAME_COUNT)
            )
            rates = runner.measure_medians(
                convert_to_throughput(VIDEO_FRAME_COUNT, setspan_timer),
                convert_to_throughput(BASELINE_FRAME_COUNT, baseline_timer),
                convert_to_throughput(2 * SEGMENT_FRAME_COUNT, tuned_timer),
                convert_to_throughput(NETWORK_ONLY_FRAME_COUNT, network_timer),
            )
            setspan_rate, _, tuned_rate, network_rate = rates
            speedup = setspan_rate / tuned_rate
            print_row(title, resolution, *rates, speedup, f"{setspan_rate / network_rate:.0%}")


def print_clip_table(runner: Runner, inputs: Inputs, sessions: Sessions) -> None:
    print_section_header(
        "Clips with default flags, predictions per second",
        "Interface",
        "Setspan",
        "Tuned",
        "Speedup",
    )
    model_path = runner.get_model_path("resnet50")
    peer_clips = inputs.clips[:20:2]
    command_timer = runner.create_command_timer("predict", model_path, *inputs.clips)
    api_timer = runner.create_go_timer("./pipeline", "Clips")
    tuned_timer = create_timer(partial(media_peers.embed_videos_tuned, sessions.int8, peer_clips))
    command_rate, api_rate, tuned_rate = runner.measure_medians(
        convert_to_throughput(CLIP_COUNT, command_timer),
        convert_to_throughput(CLIP_COUNT, api_timer),
        convert_to_throughput(len(peer_clips), tuned_timer),
    )
    print_row("Command", command_rate, tuned_rate, command_rate / tuned_rate)
    print_row("Go API", api_rate, tuned_rate, api_rate / tuned_rate)


def print_photo_table(runner: Runner, inputs: Inputs, sessions: Sessions) -> None:
    print_section_header("12-megapixel photos per second", "Peer", "Setspan", "Peer", "Speedup")
    photos = sorted(inputs.photo_directory.iterdir())[:PEER_PHOTO_COUNT]

    def create_peer_measurement(session: media_peers.Session, use_draft: bool) -> Measurement:
        timer = create_timer(partial(media_peers.embed_photos, session, photos, use_draft))
        return convert_to_throughput(len(photos), timer)

    peers = {
        "Pillow, FP32": create_peer_measurement(sessions.fp32, use_draft=False),
        "Pillow, INT8": create_peer_measurement(sessions.int8, use_draft=False),
        "Pillow with `draft`, FP32": create_peer_measurement(sessions.fp32, use_draft=True),
        "Pillow with `draft`, INT8": create_peer_measurement(sessions.int8, use_draft=True),
    }
    flags = ("--each", "--detect", "none", "--no-cache")
    model_path = runner.get_model_path("resnet50")
    timer = runner.create_command_timer("predict", model_path, inputs.photo_directory, *flags)
    setspan_measurement = convert_to_throughput(PHOTO_COUNT, timer)
    setspan_rate, *peer_rates = runner.measure_medians(setspan_measurement, *peers.values())
    for title, peer_rate in zip(peers, peer_rates, strict=True):
        print_row(title, setspan_rate, peer_rate, setspan_rate / peer_rate)


def print_media_tables(runner: Runner, inputs: Inputs) -> None:
    frames = islice(media_peers.read_frames([inputs.videos["288p"]]), media_peers.BATCH_SIZE)
    crops = np.stack([media_peers.crop_face(frame, is_tuned=True) for frame in frames])
    sessions = {
        backbone: media_peers.create_sessions(backbone, runner.work_directory, crops)
        for backbone in BACKBONE_TITLES
    }
    print_video_table(runner, inputs, sessions, crops)
    print_clip_table(runner, inputs, sessions["resnet50"])
    print_photo_table(runner, inputs, sessions["resnet50"])


def print_latency_table(runner: Runner, inputs: Inputs) -> None:
    print_section_header("End-to-end latency, seconds", "Command", "Seconds")
    model_path = runner.get_model_path("resnet50")
    create_predict_timer = partial(runner.create_command_timer, "predict", model_path)
    train_arguments = ("train", inputs.training_directory, "-o", model_path)
    timers = {
        "`--help`": runner.create_command_timer("--help"),
        "`info`": runner.create_command_timer("info", model_path),
        "`predict`, one photo": create_predict_timer(inputs.portrait),
        "`predict`, one photo, FP32": create_predict_timer(inputs.portrait, "--precision", "fp32"),
        "`predict`, 3 seconds of video": create_predict_timer(inputs.clips[0]),
    }
    for minutes, video in inputs.long_videos.items():
        timers[f"`predict`, {minutes} minutes"] = create_predict_timer(video)
    # The second of these reads the features that the first has cached.
    timers["`train`, 4 clips"] = runner.create_command_timer(*train_arguments)
    timers["`train`, 4 clips, warm cache"] = runner.create_command_timer(
        *train_arguments, clear_cache=False
    )
    for title, seconds in zip(timers, runner.measure_medians(*timers.values()), strict=True):
        print_row(title, seconds)


def print_training_table(runner: Runner) -> None:
    def print_comparison(
        title: str, go_benchmark: str, peer_name: str, step: training_peers.Step, repeat_count: int
    ) -> None:
        step()  # The first call is a warm-up.
        setspan_seconds, peer_seconds = runner.measure_medians(
            runner.create_go_timer("./logmodel", go_benchmark), create_timer(step, repeat_count)
        )
        speedup = peer_seconds / setspan_seconds
        print_row(title, 1000 * setspan_seconds, peer_name, 1000 * peer_seconds, speedup)

    print_section_header(
        "Training and geometry, milliseconds", "Operation", "Setspan", "Library", "Peer", "Speedup"
    )
    faces_step = training_peers.create_training_step(
        feature_dim=1024, subspace_dim=10, anchor_count=2, hidden_widths=(), class_count=24
    )
    title = "Step on G(1024, 10), 2 anchors, linear head"
    print_comparison(title, "FacesStep", "PyTorch", faces_step, repeat_count=30)

    hands_step = training_peers.create_training_step(
        feature_dim=576,
        subspace_dim=6,
        anchor_count=6,
        hidden_widths=(512, 256, 128),
        class_count=30,
    )
    title = "Step on G(576, 6), 6 anchors, layers 512, 256, 128"
    print_comparison(title, "HandsStep", "PyTorch", hands_step, repeat_count=15)

    log_step = training_peers.create_log_map_step(feature_dim=1024, subspace_dim=10)
    print_comparison("Log map on G(1024, 10)", "Log", "pymanopt", log_step, repeat_count=2000)

    pca_step = training_peers.create_pca_step(frame_count=32, feature_dim=2048, subspace_dim=10)
    title = "PCA of 32 × 2048 features, 10 components"
    print_comparison(title, "PCA", "NumPy", pca_step, repeat_count=2000)


def print_finetuning_table(runner: Runner) -> None:
    print_section_header(
        "Fine-tuning all convolutions, images per second",
        "Network",
        "Setspan",
        "PyTorch",
        "Speedup",
    )
    batch_size = 8  # This must equal that of the Go benchmarks.
    for backbone, title in BACKBONE_TITLES.items():
        step = training_peers.create_finetuning_step(backbone, batch_size)
        step()  # The first call is a warm-up.
        go_benchmark = FINETUNING_BENCHMARKS[backbone]
        setspan_timer = runner.create_go_timer("./pipeline/internal/finetune", go_benchmark)
        setspan_rate, peer_rate = runner.measure_medians(
            convert_to_throughput(batch_size, setspan_timer),
            convert_to_throughput(batch_size, create_timer(step, repeat_count=4)),
        )
        print_row(title, setspan_rate, peer_rate, setspan_rate / peer_rate)


def create_synthetic_training_timer(
    runner: Runner, class_count: int, sets_per_class: int = 1, frames_per_set: int = 16
) -> Measurement:
    """Writes a feature file of Gaussian clusters, and returns a timer of `train` on it."""
    feature_dim = 512
    rng = np.random.default_rng(0)
    labels = np.arange(class_count).repeat(sets_per_class * frames_per_set)
    class_means = rng.normal(size=(class_count, feature_dim))
    features = class_means[labels] + 1.5 * rng.normal(size=(len(labels), feature_dim))
    set_indexes = np.arange(len(features)) // frames_per_set
    path = runner.work_directory / f"{class_count}-{sets_per_class}-{frames_per_set}.npz"
    np.savez(path, features=features.astype(np.float32), labels=labels, sets=set_indexes)
    model_path = runner.work_directory / "scaling.setspan"
    return runner.create_command_timer("train", path, "-o", model_path)


def print_scaling_table(runner: Runner, inputs: Inputs) -> None:
    print_section_header(
        "Scaling to ten times the input, seconds", "Workload", "1× input", "10× input", "Ratio"
    )
    create_train_timer = partial(create_synthetic_training_timer, runner)
    model_path = runner.get_model_path("resnet18")
    create_predict_timer = partial(runner.create_command_timer, "predict", model_path)
    video = inputs.videos["288p"]
    timer_pairs = {
        "`train`, 10 and 100 classes": (
            create_train_timer(class_count=10),
            create_train_timer(class_count=100),
        ),
        "`train`, 100 and 1,000 classes": (
            create_train_timer(class_count=100),
            create_train_timer(class_count=1000),
        ),
        "`train`, 500 and 5,000 sets of 10 classes": (
            create_train_timer(class_count=10, sets_per_class=50),
            create_train_timer(class_count=10, sets_per_class=500),
        ),
        "`train`, 500 and 5,000 frames in each of 10 sets": (
            create_train_timer(class_count=10, frames_per_set=500),
            create_train_timer(class_count=10, frames_per_set=5000),
        ),
        "`predict`, 10 and 100 clips": (
            create_predict_timer(*inputs.clips[:10]),
            create_predict_timer(*inputs.clips),
        ),
        "`predict`, 200 and 2,000 frames": (
            create_predict_timer(video, "--frames", 200),
            create_predict_timer(video, "--frames", 2000),
        ),
    }
    for title, timers in timer_pairs.items():
        small_seconds, large_seconds = runner.measure_medians(*timers)
        print_row(title, small_seconds, large_seconds, large_seconds / small_seconds)


def read_processor_name() -> str:
    match = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return match[1] if match else "unknown"


def main(executable: str, data_directory: str, work_directory: str, rounds: str = "3") -> None:
    runner = Runner(executable, Path(work_directory), round_count=int(rounds))
    inputs = generate_inputs(Path(data_directory, "grid"), runner.work_directory)
    for backbone in BACKBONE_TITLES:
        flags = ("--backbone", backbone, "-o", runner.get_model_path(backbone))
        runner.run_command("train", inputs.training_directory, *flags)

    print("# Speed tables\n")
    print("`make bench` generates this page. [Speed](speed.md) gives the method.")
    hardware = f"{media_peers.CORE_COUNT} cores ({read_processor_name()})"
    print(f"Figures are medians of {runner.round_count} rounds on {hardware}.")
    print_media_tables(runner, inputs)
    print_latency_table(runner, inputs)
    print_training_table(runner)
    print_finetuning_table(runner)
    print_scaling_table(runner, inputs)


if __name__ == "__main__":
    if len(sys.argv) not in (4, 5):
        sys.exit(__doc__)
    main(*sys.argv[1:])
