#!/usr/bin/env bash
# The `run` script of the bundle that scripts/gpu-check makes. It needs an NVIDIA driver and the
# CUDA toolkit, with the C compiler that nvcc itself needs.
set -euo pipefail
cd "$(dirname "$0")"
nvcc=$(command -v nvcc || echo /usr/local/cuda/bin/nvcc)
toolkit=${CUDA_HOME:-$(dirname "$(dirname "$(realpath "$nvcc")")")}
export GB_BUILD=$PWD/build GB_SOURCE=$PWD/source GB_PYTHON=python3 GB_REQUIRE=${GB_REQUIRE-cuda}
nvidia-smi --query-gpu=name,driver_version,memory.total --format=csv,noheader || true

# Compiled here, so that it matches this host's toolkit and driver.
echo "== Compiling the CUDA backend with $toolkit"
cc -O2 -shared -fPIC -fvisibility=hidden -D_GNU_SOURCE -DGB_HAVE_CUBLAS -DGB_VERSION="\"$(cat version)\"" \
    -DGB_CUDA_INCLUDE="\"$toolkit/include\"" -Isource -Isource/client/include -Iinclude \
    -I"$toolkit/include" source/backends/cuda/*.c source/backends/*.c build/libcommon.a \
    -Wl,--gc-sections -L"$toolkit/lib64" -L"$toolkit/lib" -Wl,-rpath,"$toolkit/lib64:$toolkit/lib" \
    -lcudart -lnvrtc -lm -ldl -o build/gpubridge-cuda.so
"$nvcc" -O3 -std=c++17 -arch=native -Isource source/tests/bench/gpu_sum.cu -o build/gpu-sum

export LD_LIBRARY_PATH=$PWD/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
status=0
echo "== Conformance"
build/tests/conformance-tests --jobs=1 --verbose 2>&1 | grep -v '^\[RUN' || status=1
echo "== vector-sum on device memory"
build/gpu-sum || status=1
for name in ${GB_BENCHMARKS-devices sum nng idle}; do
    echo "== Benchmark: $name"
    build/tests/bench/run-benchmark "$name" || status=1
done
[ $status = 0 ] && echo "gpu-check passed" || echo "gpu-check FAILED"
exit $status
