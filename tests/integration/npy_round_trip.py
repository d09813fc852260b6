"""Sums arrays that NumPy saved in each of its layouts, and loads the sums with NumPy."""

import subprocess

import numpy as np

rows = np.arange(12).reshape(3, 4)
for array in (rows.astype("<f4"), rows.astype(">f8"), np.asfortranarray(rows), rows.astype("f2")):
    for version in ((1, 0), (2, 0), (3, 0)):
        with open("x.npy", "wb") as file:
            np.lib.format.write_array(file, array, version)
        command = ["gbctl", "run", "vector-sum", "x=@x.npy", "-o", "sum=sum.npy"]
        subprocess.run(command, check=True, capture_output=True)
        sums = np.load("sum.npy")
        assert sums.dtype == np.float32
        assert sums.tolist() == [6, 22, 38]


def added(array):
    np.save("x.npy", array)
    command = ["gbctl", "run", "vector-add", "a=@x.npy", "b=@x.npy", "-o", "c=c.npy"]
    return subprocess.run(command, check=False, capture_output=True, text=True)


assert added(np.float32(1.5)).returncode == 0
assert np.load("c.npy").tolist() == [3]
assert added(np.zeros(0, "f4")).returncode == 0
assert np.load("c.npy").shape == (0,)
assert "converted from f64 to f32" in added(np.array([0.1])).stderr
assert np.load("c.npy").tolist() == [2 * np.float32(0.1)]
assert "element 1: 1e+300 does not fit the type f32" in added(np.array([1, 1e300])).stderr
assert "is not a plain integer or float" in added(np.array([1j])).stderr

# Every bit of a double survives NumPy's text, and gbctl's.
reals = np.random.default_rng(1).normal(size=(500, 4)) * np.logspace(-30, 30, 500)[:, None]
np.savetxt("reals.csv", reals, delimiter=",", header="a,b,c,d")
for words in (
    "put r reals.csv:d,a --type f64",
    "get r r.npy",
    "get r r.csv",
):
    subprocess.run(["gbctl", "buffer", *words.split()], check=True, capture_output=True)
assert np.array_equal(np.load("r.npy"), reals[:, [3, 0]])
assert np.array_equal(np.loadtxt("r.csv", delimiter=","), reals[:, [3, 0]])
print("ok")
