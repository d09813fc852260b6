"""HTTP itself, metrics and health."""

import http.client
import json
import re
import signal
import socket

import pytest
from support import eventually, program, run

INFER = "/v2/models/mischief/infer"


def ask(daemon, path, body=None, door="http", **headers):
    connection = http.client.HTTPConnection(daemon.address(door), timeout=60)
    connection.request("GET" if body is None else "POST", path, body, headers)
    response = connection.getresponse()
    return response.status, response.read().decode()


def request(x, **parameters):
    tensor = {"name": "x", "datatype": "FP32", "shape": [len(x)], "data": x}
    return json.dumps({"inputs": [tensor], "parameters": parameters})


def raw(body):
    return f"POST {INFER} HTTP/1.1\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()


def connect(daemon):
    return socket.create_connection(("127.0.0.1", daemon.ports["http"]), timeout=60)


def test_metrics_count_jobs_and_pass_promtool(daemon):
    assert [ask(daemon, INFER, request([x]))[0] for x in (1, 2, -1)] == [200, 200, 500]
    status, text = ask(daemon, "/metrics")
    assert status == 200
    for line in (
        'gpubridge_jobs_total{kernel="mischief",device="cpu:0",status="OK"} 2',
        'gpubridge_jobs_total{kernel="mischief",device="cpu:0",status="ABORTED"} 1',
        'gpubridge_job_duration_seconds_bucket{kernel="mischief",le="+Inf"} 3',
        "gpubridge_ready 1",
    ):
        assert line in text.splitlines()
    assert re.search(r'^gpubridge_device_worker_restarts_total\{device="cpu:0"\} [1-9]', text, re.M)
    ran = run(program("promtool"), "check", "metrics", input=text)
    assert (ran.returncode, ran.stdout + ran.stderr) == (0, "")


def test_readiness_needs_a_device_that_jobs_may_use(start):
    daemon = start("placement.backend=cuda", "placement.fallback=no")
    assert [ask(daemon, path)[0] for path in ("/livez", "/readyz")] == [200, 503]


def test_readiness_ends_before_service_does(start):
    daemon = start("daemon.drain_delay=3s")
    assert ask(daemon, "/readyz")[0] == 200
    daemon.process.send_signal(signal.SIGTERM)
    eventually(lambda: ask(daemon, "/readyz")[0] == 503)
    assert ask(daemon, INFER, request([1]))[0] == 200
    assert daemon.process.wait(60) == 0


def test_a_monitor_listener_runs_nothing(start):
    door = "http?role=monitor"
    daemon = start(listen={door: 0})
    assert ask(daemon, "/metrics", door=door)[0] == 200
    assert ask(daemon, INFER, request([1]), door)[0] == 403


@pytest.mark.parametrize(
    "path, body, status, words",
    [
        ("/nothing", None, 404, "nothing at /nothing"),
        (INFER, None, 405, "takes POST"),
        (INFER, '{\n"inputs": [,', 400, "line 2, column 12"),
        (INFER, "[" * 100_000, 400, "not JSON"),
        (INFER, "{}", 400, "'inputs' must be a list"),
        (INFER, request([1, None]), 400, "element 1 is no FP32"),
        (INFER, request([1]).replace('"shape": [1]', '"shape": [2]'), 400, "x"),
        (INFER, " " * 3_000_000, 413, "over the limit of 1 MiB"),
    ],
    ids=range(8),
)
def test_a_bad_request_says_why(start, path, body, status, words):
    answer = ask(start("limits.message=1MiB"), path, body)
    assert answer[0] == status and words in json.loads(answer[1])["error"]


def test_pipelined_and_chunked_requests_are_answered_in_order(daemon):
    body = request([2])
    chunked = f"POST {INFER} HTTP/1.1\r\nTransfer-Encoding: chunked\r\nConnection: close\r\n\r\n"
    chunked += f"3\r\n{body[:3]}\r\n{len(body) - 3:x}\r\n{body[3:]}\r\n0\r\n\r\n"
    with connect(daemon) as client:
        client.sendall(raw(request([1], sleep_ms=50)) + chunked.encode())
        assert re.findall(rb'"data":\[(\d+)\]', client.makefile("rb").read()) == [b"3", b"5"]


def test_hanging_up_cancels_the_job(daemon):
    with connect(daemon) as client:
        client.sendall(raw(request([1], sleep_ms=600_000)))
        eventually(lambda: daemon.jobs("active") == 1)
    eventually(lambda: daemon.jobs("active") == 0)


def test_a_client_that_stalls_is_dropped(start):
    with connect(start("limits.stall=200ms")) as client:
        client.sendall(raw(request([1]))[:-5])
        assert client.recv(1) == b""
