"""Calls the kernel of norm.kernel, once that is added: python3 call.py HOST:PORT"""

import sys

import numpy as np
import tritonclient.grpc as triton


def row_norm(client: triton.InferenceServerClient, x: np.ndarray) -> np.ndarray:
    tensor = triton.InferInput("x", x.shape, "FP32")
    tensor.set_data_from_numpy(x)
    return client.infer("row-norm", [tensor]).as_numpy("out")


if __name__ == "__main__":
    with triton.InferenceServerClient(sys.argv[1]) as client:
        print(row_norm(client, np.array([[3, 4], [5, 12]], dtype=np.float32)))
