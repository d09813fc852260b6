"""Checks the files that a run of examples/edges left in the working directory."""

import json
from pathlib import Path

import numpy as np


def read_pgm(path):
    magic, size, white, pixels = Path(path).read_bytes().split(b"\n", 3)
    assert (magic, white) == (b"P5", b"255")
    width, height = map(int, size.split())
    return np.frombuffer(pixels, np.uint8).reshape(height, width).astype(int)


def correlate(image, weights):
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(image, 1, "edge"), (3, 3))
    return (windows * weights).sum(axis=(2, 3))


smooth, slope = np.array([1, 2, 1]), np.array([-1, 0, 1])
image = read_pgm("in.pgm")
for _ in range(3):
    image = (correlate(image, np.outer(smooth, smooth)) + 8) // 16
across, down = correlate(image, np.outer(smooth, slope)), correlate(image, np.outer(slope, smooth))
edges = np.minimum(3 * (abs(across) + abs(down)) // 4, 255)
assert edges.std() > 10
assert (read_pgm("out.pgm")[:90] == edges[:90]).all()
assert (np.load("counts.npy") == np.bincount(edges.ravel(), minlength=256)).all()

events = json.loads(Path("trace.json").read_text())["traceEvents"]
slices = {event["name"]: event for event in events if event["ph"] == "X"}
assert len(slices) == 8
assert slices["sobel"]["dur"] > 0
assert slices["sobel"]["ts"] >= slices["blur"]["ts"] + slices["blur"]["dur"] - 0.01
