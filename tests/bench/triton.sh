#!/bin/sh
# Serves vector-sum from Triton, on loopback: triton.sh GRPC-PORT HTTP-PORT
# $GB_TRITON is the unpacked wheel nvidia-pytriton, whose only backend is the Python one. Triton
# batches dynamically, and sums each batch in one NumPy call.
set -eu
server=$GB_TRITON/pytriton/tritonserver
version=$("$GB_PYTHON" -c 'import sys; print("%d.%d" % sys.version_info[:2])')
model=models/vector-sum
mkdir -p $model/1 backends/python
ln -s "$server"/backends/python/* "$server/python_backend_stubs/$version"/* backends/python
cat >$model/config.pbtxt <<'END'
backend: "python"
max_batch_size: 64
dynamic_batching {}
input [{name: "x", data_type: TYPE_FP32, dims: [256]}]
output [{name: "sum", data_type: TYPE_FP32, dims: [1]}]
instance_group [{kind: KIND_CPU, count: 1}]
END
cat >$model/1/model.py <<'END'
import numpy as np
import triton_python_backend_utils as pb

class TritonPythonModel:
    def execute(self, requests):
        sums = np.stack([r.inputs()[0].as_numpy() for r in requests]).sum(axis=2, keepdims=True)
        return [pb.InferenceResponse([pb.Tensor("sum", each)]) for each in sums]
END
# The stub embeds the first Python on the PATH.
PATH=$(dirname "$GB_PYTHON"):$PATH
LD_LIBRARY_PATH=$GB_TRITON/nvidia_pytriton.libs exec "$server/bin/tritonserver" --model-repository models \
    --backend-directory "$PWD/backends" --allow-metrics false --log-info false \
    --grpc-address 127.0.0.1 --grpc-port "$1" --http-address 127.0.0.1 --http-port "$2" >&2
