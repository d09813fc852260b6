"""The native service, through grpcio, grpcurl and hand-made HTTP/2."""

import base64
import json
import signal
import socket
import struct

import h2.connection
import h2.events
import h2.settings
import numpy as np
from support import eventually, health, health_services, job, output, pb, program, refusal, run


def test_generated_stubs_run_jobs(daemon, digits):
    stub = daemon.stub()
    assert sum(output(stub.Run(job("vector-sum", digits)))) == 561_718
    assert "matmul" in [k.id for k in stub.ListKernels(pb.ListKernelsRequest()).kernels]
    assert stub.GetStatus(pb.GetStatusRequest()).role == "run"
    calls = [stub.Run.future(job("mischief", [i])) for i in range(2000)]
    assert [output(call.result()) for call in calls] == [[2 * i + 1] for i in range(2000)]


def test_a_large_array_crosses_both_ways(daemon):
    x = np.arange(6_000_000, dtype=np.float32)
    reply = daemon.stub().Run(job("mischief", x))
    assert reply.results[0].outputs[0].data == (2 * x + 1).tobytes()


def test_errors_are_statuses(start):
    daemon = start("limits.message=1MiB")
    stub = daemon.stub()
    assert refusal(stub.GetKernel, pb.GetKernelRequest(id="nöne%"))[0] == "NOT_FOUND"
    assert refusal(stub.RemoveKernel, pb.RemoveKernelRequest(id="k"))[0] == "PERMISSION_DENIED"
    code, message = refusal(stub.Run, job("vector-sum", np.ones(500_000)))
    assert code == "RESOURCE_EXHAUSTED" and "over the limit of 1 MiB" in message
    raw = daemon.channel().unary_unary
    assert refusal(raw("/gpubridge.v1.GpuBridge/Run"), b"\xff\xff")[0] == "INVALID_ARGUMENT"
    assert refusal(raw("/gpubridge.v1.GpuBridge/Fly"), b"")[0] == "UNIMPLEMENTED"
    assert output(stub.Run(job("vector-sum", [1, 2]))) == [3]


def test_a_deadline_or_a_cancel_ends_the_job(daemon):
    stub = daemon.stub()
    endless = job("mischief", [1], sleep_ms=600_000)
    late = stub.Run.future(endless, timeout=0.3)
    assert late.exception() or late.result().results[0].error.code == pb.DEADLINE_EXCEEDED
    eventually(lambda: daemon.jobs("active") == 0)
    call = stub.Run.future(endless)
    eventually(lambda: daemon.jobs("active") == 1)
    call.cancel()
    eventually(lambda: daemon.jobs("active") == 0)


def test_a_drain_tells_watchers_and_finishes_calls(start):
    daemon = start("daemon.drain_delay=500ms")
    checker = health_services.HealthStub(daemon.channel())
    assert refusal(checker.Check, health.HealthCheckRequest(service="x"))[0] == "NOT_FOUND"
    watch = checker.Watch(health.HealthCheckRequest())
    assert next(watch).status == health.HealthCheckResponse.SERVING
    call = daemon.stub().Run.future(job("mischief", [1], sleep_ms=1500))
    eventually(lambda: daemon.jobs("active") == 1)
    daemon.process.send_signal(signal.SIGTERM)
    assert next(watch).status == health.HealthCheckResponse.NOT_SERVING
    assert output(call.result()) == [3]
    assert daemon.process.wait(60) == 0


def test_grpcurl_calls_by_reflection(daemon):
    grpcurl = [program("grpcurl"), "-plaintext"]
    assert "gpubridge.v1.GpuBridge\n" in run(*grpcurl, daemon.address(), "list").stdout
    described = run(*grpcurl, daemon.address(), "describe", "inference.ModelInferRequest")
    assert "raw_input_contents" in described.stdout
    data = base64.b64encode(struct.pack("3f", 1, 2, 3)).decode()
    x = {"name": "x", "type": "F32", "shape": [3], "data": data}
    request = json.dumps({"kernel": "vector-sum", "jobs": [{"args": [x]}]})
    ran = run(*grpcurl, "-d", request, daemon.address(), "gpubridge.v1.GpuBridge/Run")
    total = json.loads(ran.stdout)["results"][0]["outputs"][0]["data"]
    assert base64.b64decode(total) == struct.pack("f", 6)


class RawClient:
    """HTTP/2 that grants the daemon no room to answer in."""

    def __init__(self, daemon):
        self.socket = socket.create_connection(("127.0.0.1", daemon.ports["grpc"]), timeout=60)
        self.h2 = h2.connection.H2Connection()
        self.h2.initiate_connection()
        self.h2.update_settings({h2.settings.SettingCodes.INITIAL_WINDOW_SIZE: 0})
        self.until(h2.events.WindowUpdated)

    def until(self, kind):
        while True:
            self.socket.sendall(self.h2.data_to_send())
            data = self.socket.recv(1 << 16)
            assert data, "the daemon hung up"
            if found := [e for e in self.h2.receive_data(data) if isinstance(e, kind)]:
                return found[0]

    def call(self, request, cut=None):
        stream = self.h2.get_next_available_stream_id()
        body = request.SerializeToString()
        headers = {
            ":method": "POST",
            ":scheme": "http",
            ":authority": "localhost",
            ":path": "/gpubridge.v1.GpuBridge/Run",
            "content-type": "application/grpc",
        }
        self.h2.send_headers(stream, headers.items())
        self.h2.send_data(stream, (struct.pack(">BI", 0, len(body)) + body)[:cut], cut is None)
        self.socket.sendall(self.h2.data_to_send())
        return stream


def test_streams_that_are_reset_leave_nothing(daemon):
    client = RawClient(daemon)
    for i in range(300):
        client.h2.reset_stream(client.call(job("mischief", [1], sleep_ms=5), [None, 3, 20][i % 3]))
    client.h2.ping(b"12345678")
    client.until(h2.events.PingAckReceived)
    eventually(lambda: daemon.jobs("active") == 0 and daemon.status()["memory_bytes"] == 0)
    assert output(daemon.stub().Run(job("vector-sum", [1, 2]))) == [3]


def test_streams_that_are_never_read_cost_only_their_client(start):
    daemon = start("limits.unread_replies=1MiB")
    client = RawClient(daemon)
    for _ in range(20):
        client.call(job("mischief", np.ones(25_000)))
        headers = dict(client.until(h2.events.ResponseReceived).headers)
    assert headers[b"grpc-status"] == b"%d" % pb.RESOURCE_EXHAUSTED
    assert daemon.status()["memory_bytes"] < 2 << 20
    assert output(daemon.stub().Run(job("vector-sum", [1, 2]))) == [3]
    client.socket.close()
    eventually(lambda: daemon.status()["memory_bytes"] == 0)
