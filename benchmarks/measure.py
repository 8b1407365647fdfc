"""Time and memory of a call."""

import ctypes
import ctypes.util
import statistics
import threading
import time

import psutil


def seconds(call):
    time.sleep(0.15)  # Lets the last call's BLAS threads stop spinning.
    start = time.perf_counter()
    result = call()
    return time.perf_counter() - start, result


def median_seconds(calls, rounds):
    """Each call's median. They take turns, so that a change in the machine's load falls on all alike."""
    timings = [[seconds(call)[0] for call in calls] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*timings, strict=True)]


def peak_megabytes(call):
    """How far the call raises the process's resident memory, which counts what C libraries allocate too."""
    libc = ctypes.CDLL(ctypes.util.find_library("c"))
    if hasattr(libc, "malloc_trim"):
        libc.malloc_trim(0)  # Or the call would reuse freed memory unseen.
    process, done = psutil.Process(), threading.Event()
    samples = [process.memory_info().rss]

    def sample():
        while not done.wait(0.001):
            samples.append(process.memory_info().rss)

    sampler = threading.Thread(target=sample)
    sampler.start()
    try:
        call()
    finally:
        done.set()
        sampler.join()
    return (max(samples) - samples[0]) / 1e6
