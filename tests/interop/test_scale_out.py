"""The shipped HAProxy configuration before three daemons, and the Kubernetes manifests."""

import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
import yaml
from support import BUILD, SOURCE, eventually, free_port, job, output, program, run, services


class Load:
    """Clients that call without pause, check each answer, and repeat a call that fails."""

    def __init__(self, stub):
        self.stub = stub
        self.failures = []
        self.over = threading.Event()
        self.pool = ThreadPoolExecutor(8)
        self.clients = [self.pool.submit(self.call_on, first * 100_000) for first in range(8)]

    def call_on(self, first):
        for x in range(first, first + 100_000):
            if self.over.is_set():
                return
            request = job("mischief", [x], sleep_ms=x % 5)
            try:
                reply = self.stub.Run(request, timeout=60)
            except grpc.RpcError as error:
                self.failures.append((error.code().name, error.details()))
                reply = self.stub.Run(request, timeout=60)
            assert output(reply) == [2 * x + 1]

    def finish(self):
        self.over.set()
        for client in self.clients:
            client.result()
        return self.failures


@pytest.fixture
def fleet(start, folder):
    haproxy = program("haproxy")
    doors = ("grpc", "http?role=monitor")
    daemons = [
        start("daemon.drain_delay=2s", listen={door: free_port() for door in doors})
        for _ in range(3)
    ]
    front = f"127.0.0.1:{free_port()}"
    config = (SOURCE / "config/haproxy.cfg").read_text().replace("127.0.0.1:8000", front)
    for i, daemon in enumerate(daemons, 1):
        shipped = f"127.0.0.1:81{i}1 port 81{i}2"
        assert shipped in config
        config = config.replace(shipped, f"{daemon.address()} port {daemon.ports[doors[1]]}")
    (folder / "haproxy.cfg").write_text(config)
    with subprocess.Popen([haproxy, "-db", "-f", folder / "haproxy.cfg"]) as balancer:
        try:
            channel = grpc.insecure_channel(front, [("grpc.enable_retries", 0)])
            grpc.channel_ready_future(channel).result(60)
            load = Load(services.GpuBridgeStub(channel))
            yield daemons, load
            load.over.set()
        finally:
            balancer.kill()


def await_traffic(daemon):
    before = daemon.jobs("succeeded")
    eventually(lambda: daemon.jobs("succeeded") > before + 100)


def test_a_rolling_restart_fails_no_call(fleet):
    daemons, load = fleet
    for daemon in daemons:
        await_traffic(daemon)
        daemon.stop()
        daemon.start()
        await_traffic(daemon)
    assert load.finish() == []


def test_a_killed_daemon_costs_only_calls_that_can_be_repeated(fleet):
    daemons, load = fleet
    for daemon in daemons:
        await_traffic(daemon)
    daemons[0].kill()
    for daemon in daemons[1:] * 3:
        await_traffic(daemon)
    assert {code for code, _ in load.finish()} <= {"UNAVAILABLE"}


def test_the_manifests_hold_a_valid_configuration_and_kernel(start, folder):
    documents = yaml.safe_load_all((SOURCE / "config/kubernetes.yaml").read_text())
    maps = {d["metadata"]["name"]: d["data"] for d in documents if d["kind"] == "ConfigMap"}
    (folder / "kernels").mkdir()
    for name, content in maps["gpubridge-kernels"].items():
        (folder / "kernels" / name).write_text(content)
    (folder / "tokens").touch(0o600)
    config = maps["gpubridge"]["gpubridged.conf"].replace("/etc/gpubridge/secrets", str(folder))
    (folder / "conf").write_text(config.replace("/etc/gpubridge", str(folder)))
    ran = run(BUILD / "gpubridged", "--check-config", "--config", folder / "conf")
    assert ran.returncode == 0, ran.stderr
    assert start(f"daemon.kernel_dir={folder}/kernels").gbctl("run", "square", "x=3") == "9\n"
