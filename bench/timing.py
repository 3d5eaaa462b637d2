"""Measures the setspan command, Go benchmarks and Python functions."""

import os
import re
import shutil
import statistics
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

# Each call runs the workload again, and returns its duration in seconds or its throughput.
Measurement = Callable[[], float]


def create_timer(workload: Callable[[], object], repeat_count: int = 1) -> Measurement:
    """Returns a measurement of the mean seconds per call of workload."""

    def measure_seconds() -> float:
        start_time = time.perf_counter()
        for _ in range(repeat_count):
            workload()
        return (time.perf_counter() - start_time) / repeat_count

    return measure_seconds


def convert_to_throughput(item_count: int, timer: Measurement) -> Measurement:
    """Returns a measurement of items per second, for a workload of item_count items."""
    return lambda: item_count / timer()


@dataclass(frozen=True)
class Runner:
    executable: str
    work_directory: Path
    round_count: int

    def get_model_path(self, backbone: str) -> Path:
        return self.work_directory / f"{backbone}.setspan"

    def run_command(self, *arguments: object, clear_cache: bool = True) -> None:
        """Runs setspan with arguments, by default with an empty feature cache."""
        cache_directory = self.work_directory / "cache"
        if clear_cache:
            shutil.rmtree(cache_directory, ignore_errors=True)
        environment = {**os.environ, "SETSPAN_CACHE": str(cache_directory)}
        environment.setdefault("SETSPAN_WEIGHTS", str(self.work_directory / "weights"))
        command = [self.executable, *map(str, arguments)]
        subprocess.run(command, check=True, env=environment, stdout=subprocess.DEVNULL)

    def create_command_timer(self, *arguments: object, clear_cache: bool = True) -> Measurement:
        return create_timer(partial(self.run_command, *arguments, clear_cache=clear_cache))

    def create_go_timer(self, package: str, benchmark: str) -> Measurement:
        """Returns a measurement of the seconds per operation of a Go benchmark."""
        options = ["-trimpath", "-tags", "bench", "-run", "^$", "-bench", f"{benchmark}$"]
        environment = {**os.environ, "SETSPAN_BENCH": str(self.work_directory.resolve())}

        def measure_seconds() -> float:
            command = ["go", "test", *options, package]
            output = subprocess.check_output(command, env=environment, text=True)
            match = re.search(r"([\d.]+) ns/op", output)
            if match is None:
                raise RuntimeError(f"benchmark {benchmark} of {package} gave no ns/op:\n{output}")
            return float(match[1]) / 1e9

        return measure_seconds

    def measure_medians(self, *measurements: Measurement) -> list[float]:
        """Returns the median of each measurement over round_count rounds.

        The measurements are interleaved, so a change in the machine's load affects all of them.
        """
        rounds = [[measure() for measure in measurements] for _ in range(self.round_count)]
        return [statistics.median(values) for values in zip(*rounds, strict=True)]
