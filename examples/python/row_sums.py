"""Sums the rows of a matrix, given `gpubridged --listen grpc://127.0.0.1:8001`."""

import sys

import numpy as np
import tritonclient.grpc as triton

client = triton.InferenceServerClient(sys.argv[1] if len(sys.argv) > 1 else "127.0.0.1:8001")
matrix = np.arange(12, dtype=np.float32).reshape(3, 4)
x = triton.InferInput("x", matrix.shape, "FP32").set_data_from_numpy(matrix)
print(client.infer("vector-sum", [x]).as_numpy("sum"))
