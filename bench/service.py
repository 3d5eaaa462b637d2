"""Compares the throughput of `serve` and of workers with that of `predict`.

Fails if either returns a prediction that differs from the one of `predict`.

usage: service.py SETSPAN DATA WORK
"""

import json
import os
import re
import socket
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

from inputs import generate_clips

CLIENT_COUNT = 32
LOAD_TEST_SECONDS = 60
MEMORY_SAMPLE_COUNT = 4
ROUND_COUNT = 3
# `serve` and `worker` print this to standard error when they accept requests.
READY_PATTERN = re.compile("serving|taking jobs")
MULTIPART_BOUNDARY = "setspan-benchmark-boundary"

# One line of `predict --json`.
Prediction = dict[str, Any]


def find_free_address() -> str:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return f"127.0.0.1:{listener.getsockname()[1]}"


@contextmanager
def start_process(*command: object) -> Iterator[subprocess.Popen[str]]:
    """Starts command, waits until it prints READY_PATTERN, and terminates it on exit."""
    arguments = [str(argument) for argument in command]
    with subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert process.stderr is not None
            if not any(READY_PATTERN.search(line) for line in process.stderr):
                raise RuntimeError(f"{arguments} exited without printing {READY_PATTERN.pattern!r}")
            yield process
        finally:
            process.terminate()
            process.communicate()


def run_predict(*command: object) -> tuple[float, list[bytes]]:
    """Returns the predictions per second and the JSON lines of a `predict` command."""
    arguments = [*map(str, command), "--json", "--no-cache"]
    start_time = time.perf_counter()
    json_lines = subprocess.check_output(arguments, stderr=subprocess.DEVNULL).splitlines()
    return len(json_lines) / (time.perf_counter() - start_time), json_lines


def run_predict_on_workers(
    executable: str, root_directory: Path, predict_command: list[object]
) -> tuple[float, list[bytes]]:
    """Calls run_predict with two workers, each of which has half of the cores.

    The workers are new processes, so the time includes loading the network, as it does locally.
    """
    address = find_free_address()
    thread_count = max(1, (os.cpu_count() or 1) // 2)
    worker_command = (executable, "worker", "--root", root_directory, "--threads", thread_count)
    with (
        start_process(*worker_command, "--nats-listen", address),
        start_process(*worker_command, "--nats", address),
    ):
        return run_predict(*predict_command, "--nats", address)


def read_resident_megabytes(process: subprocess.Popen[str]) -> int:
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(re.findall(r"VmRSS:\s*(\d+)", status)[0]) // 1000


def request_prediction(connection: HTTPConnection, clip: Path) -> Prediction:
    disposition = f'Content-Disposition: form-data; name="file"; filename="{clip.name}"'
    prefix = f"--{MULTIPART_BOUNDARY}\r\n{disposition}\r\n\r\n".encode()
    suffix = f"\r\n--{MULTIPART_BOUNDARY}--".encode()
    headers = {"Content-Type": f"multipart/form-data; boundary={MULTIPART_BOUNDARY}"}
    connection.request("POST", "/v1/predict", prefix + clip.read_bytes() + suffix, headers)
    prediction: Prediction = json.load(connection.getresponse())
    return prediction


def run_client(
    address: str, client_index: int, expected_predictions: list[Prediction], deadline: float
) -> int:
    """Uploads clips until time.perf_counter() reaches deadline. Returns the number of requests."""
    connection = HTTPConnection(address)
    request_count = 0
    while time.perf_counter() < deadline:
        clip_index = (client_index + request_count * CLIENT_COUNT) % len(expected_predictions)
        clip = Path(expected_predictions[clip_index]["input"])
        expected = {**expected_predictions[clip_index], "input": clip.name}
        actual = request_prediction(connection, clip)
        if actual != expected:
            raise RuntimeError(f"serve returned {actual}, expected {expected}")
        request_count += 1
    return request_count


def run_load_test(
    executable: str, model_path: Path, expected_predictions: list[Prediction]
) -> tuple[float, list[int]]:
    """Returns the requests per second of `serve`, and samples of its resident memory in MB."""
    address = find_free_address()
    with start_process(executable, "serve", model_path, "--listen", address) as server:
        start_time = time.perf_counter()
        deadline = start_time + LOAD_TEST_SECONDS
        memory_samples = []
        with ThreadPoolExecutor(CLIENT_COUNT) as pool:
            clients = [
                pool.submit(run_client, address, client_index, expected_predictions, deadline)
                for client_index in range(CLIENT_COUNT)
            ]
            for _ in range(MEMORY_SAMPLE_COUNT):
                time.sleep(LOAD_TEST_SECONDS / MEMORY_SAMPLE_COUNT)
                memory_samples.append(read_resident_megabytes(server))
        request_count = sum(client.result() for client in clients)
        return request_count / (time.perf_counter() - start_time), memory_samples


def main(executable: str, data_directory: Path, work_directory: Path) -> None:
    os.environ.setdefault("SETSPAN_WEIGHTS", str(work_directory / "weights"))
    os.environ["SETSPAN_CACHE"] = str(work_directory / "cache")
    grid_directory = data_directory / "grid"
    clips = generate_clips(grid_directory, work_directory)
    model_path = work_directory / "service.setspan"
    train_command = [executable, "train", str(grid_directory / "train"), "-o", str(model_path)]
    subprocess.run(train_command, check=True, stdout=subprocess.DEVNULL)

    command: list[object] = [executable, "predict", model_path, *clips]
    serve_ratios = []
    worker_ratios = []
    for _ in range(ROUND_COUNT):
        worker_rate, worker_lines = run_predict_on_workers(executable, work_directory, command)
        local_rate, local_lines = run_predict(*command)
        for actual, expected in zip(worker_lines, local_lines, strict=True):
            if actual != expected:
                raise RuntimeError(f"the workers returned {actual!r}, expected {expected!r}")
        expected_predictions = [json.loads(line) for line in local_lines]
        serve_rate, memory_samples = run_load_test(executable, model_path, expected_predictions)
        serve_ratios.append(serve_rate / local_rate)
        worker_ratios.append(worker_rate / local_rate)
        rates = f"command {local_rate:.2f}, serve {serve_rate:.2f}, workers {worker_rate:.2f}"
        print(f"clips per second: {rates}")
        print(f"the server's resident memory in MB: {memory_samples}", flush=True)
    print(f"serve: {statistics.median(serve_ratios):.0%} of the command's throughput")
    print(f"workers: {statistics.median(worker_ratios):.0%} of the command's throughput")


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]).resolve())
