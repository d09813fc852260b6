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
print("ok")
