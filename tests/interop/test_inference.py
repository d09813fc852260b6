"""The Open Inference Protocol, through tritonclient over gRPC and HTTP."""

import json
import os
import sys

import numpy as np
import pytest
import tritonclient.grpc
import tritonclient.http
from support import SOURCE, program, run
from tritonclient.utils import InferenceServerException, np_to_triton_dtype


class Client:
    def __init__(self, daemon, scheme):
        self.is_grpc = scheme == "grpc"
        self.module = tritonclient.grpc if self.is_grpc else tritonclient.http
        self.triton = self.module.InferenceServerClient(daemon.address(scheme))
        self.as_json = {"as_json": True} if self.is_grpc else {}

    def infer(self, model, tensors, binary=True, **options):
        inputs = []
        for name, array in tensors.items():
            tensor = self.module.InferInput(name, array.shape, np_to_triton_dtype(array.dtype))
            inputs.append(tensor)
            tensor.set_data_from_numpy(array, **({} if self.is_grpc else {"binary_data": binary}))
        return self.triton.infer(model, inputs, **options)

    def expect_refusal(self, statuses, words, *args, **options):
        with pytest.raises(InferenceServerException, match=words) as caught:
            self.infer(*args, **options)
        assert caught.value.status().removeprefix("StatusCode.") == statuses[not self.is_grpc]


@pytest.fixture(params=["grpc", "http"])
def client(request, daemon):
    made = Client(daemon, request.param)
    yield made
    made.triton.close()


def floats(*values):
    return np.array(values, np.float32)


def test_it_lists_and_describes_kernels(client):
    triton = client.triton
    assert triton.is_server_live() and triton.is_server_ready()
    assert triton.is_model_ready("vector-sum") and not triton.is_model_ready("none")
    assert triton.get_server_metadata(**client.as_json)["name"] == "gpubridge"
    index = triton.get_model_repository_index(**client.as_json)
    states = {m["name"]: m["state"] for m in (index["models"] if client.is_grpc else index)}
    assert states["vector-sum"] == states["mischief"] == "READY"
    (x,) = triton.get_model_metadata("vector-sum", "1", **client.as_json)["inputs"]
    assert (x["name"], x["datatype"], [int(n) for n in x["shape"]]) == ("x", "FP32", [-1, -1])
    config = triton.get_model_config("vector-sum", **client.as_json)
    assert config.get("config", config)["output"][0]["data_type"] == "TYPE_FP32"


@pytest.mark.parametrize("binary", [True, False])
def test_the_digits_row_sums(client, digits, binary):
    wish = client.module.InferRequestedOutput(
        "sum", **({} if client.is_grpc else {"binary_data": binary})
    )
    result = client.infer("vector-sum", {"x": digits}, binary, outputs=[wish], request_id="r1")
    sums = result.as_numpy("sum")
    assert sums[:5].tolist() == [294, 313, 344, 267, 258] and sums.sum() == 561_718
    assert result.get_response(**client.as_json)["id"] == "r1"


def test_the_digits_gram_matrix(client, digits):
    gram = client.infer("matmul", {"a": digits.T.copy(), "b": digits}).as_numpy("c").astype(int)
    assert (gram.trace(), gram.max(), gram.sum()) == (6_907_012, 296_994, 177_718_504)


def test_scalars_come_as_tensors_or_parameters(client):
    x = floats(1, 2)
    assert client.infer("mischief", {"x": x, "b": floats(10)}).as_numpy("y").tolist() == [12, 14]
    result = client.infer("mischief", {"x": x}, parameters={"b": 0.5, "placement.backend": "cpu"})
    assert result.as_numpy("y").tolist() == [2.5, 4.5]


def test_a_stored_graph_is_a_model(client, daemon):
    daemon.gbctl("graph", "add", SOURCE / "examples/scale-then-sum.json")
    result = client.infer("scale-then-sum", {"x": floats(1, 2, 3)}, parameters={"scale.a": 3})
    assert result.as_numpy("result").tolist() == [78]


def test_errors_have_the_right_status(client):
    one = {"x": floats(1)}
    client.expect_refusal(("NOT_FOUND", "404"), "vector-sum", "vector-sun", one)
    client.expect_refusal(("NOT_FOUND", "404"), "version", "vector-sum", one, model_version="2")
    invalid = ("INVALID_ARGUMENT", "400")
    client.expect_refusal(invalid, "f32", "vector-sum", {"x": np.ones(2, np.int64)})
    client.expect_refusal(invalid, "'w'", "vector-sum", {"w": floats(1)})
    client.expect_refusal(invalid, "neither a number", "mischief", one, parameters={"b": "much"})
    client.expect_refusal(("OUT_OF_RANGE", "400"), "is refused", "mischief", {"x": floats(-8)})
    client.expect_refusal(("ABORTED", "500"), "SIGSEGV", "mischief", {"x": floats(-1)})
    late = {"parameters": {"sleep_ms": 600_000}, "timeout": 50_000}
    client.expect_refusal(("DEADLINE_EXCEEDED", "504"), "deadline", "mischief", one, **late)


def test_the_examples_work(daemon):
    ran = run(sys.executable, SOURCE / "examples/python/row_sums.py", daemon.address())
    assert ran.stdout == "[ 6. 22. 38.]\n"
    program("curl")
    ran = run(SOURCE / "examples/curl.sh", f"http://{daemon.address('http')}")
    assert json.loads(ran.stdout)["outputs"][0]["data"] == [6, 15]


@pytest.mark.parametrize("scheme", ["grpc", "http"])
def test_perf_analyzer_completes_a_run(daemon, scheme):
    path = os.environ.get("GB_PERF_ANALYZER") or pytest.skip("$GB_PERF_ANALYZER is not set")
    words = f"-m vector-sum --shape x:1,256 -i {scheme} -u {daemon.address(scheme)} -p 500 -s 100"
    ran = run(path, *words.split(), "--concurrency-range", "4")
    assert ran.returncode == 0 and "Concurrency: 4, throughput" in ran.stdout, ran.stderr
    assert daemon.jobs("succeeded") > 0 and daemon.jobs("failed") == 0
