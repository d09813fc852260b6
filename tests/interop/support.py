"""Real daemons on loopback, and the stubs that grpcio generates from the shipped .proto files."""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import grpc
import numpy as np
import pytest

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("GB_BUILD", SOURCE / "build"))

sys.path.append(str(SOURCE / "proto"))
pb, services = grpc.protos_and_services("gpubridge.proto")
health, health_services = grpc.protos_and_services("health.proto")

# y = 2x + b after sleep_ms; see tests/support/mischief.h.
MISCHIEF = f"""
[kernel]
id = mischief
arg = x: in f32[n]
arg = y: out f32[n] = uninit
arg = b: f32 = 1
arg = sleep_ms: i32 = 0
arg = n: i32
[native]
library = {BUILD}/tests/mischief.so
entry = mischief
"""


def eventually(condition):
    give_up = time.monotonic() + 60
    while not (result := condition()):
        assert time.monotonic() < give_up, "it never came true"
        time.sleep(0.005)
    return result


def program(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


def run(*words, **options):
    return subprocess.run(
        [str(word) for word in words], capture_output=True, text=True, timeout=120, **options
    )


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def refusal(call, *args, **options):
    """The name of the status that a gRPC call fails with, and its message."""
    with pytest.raises(grpc.RpcError) as caught:
        call(*args, **options)
    return caught.value.code().name, caught.value.details()


def job(kernel, x, **scalars):
    x = np.asarray(x, np.float32)
    args = [pb.Argument(name="x", type=pb.F32, shape=x.shape, data=x.tobytes())]
    args += [pb.Argument(name=name, integer=value) for name, value in scalars.items()]
    return pb.RunRequest(kernel=kernel, jobs=[pb.Job(args=args)])


def output(reply):
    assert not reply.results[0].HasField("error"), reply.results[0].error
    return np.frombuffer(reply.results[0].outputs[0].data, np.float32).tolist()


class Daemon:
    """`listen` maps a scheme, perhaps with options after it, to a port; 0 is any."""

    def __init__(self, folder, *settings, listen=None, installed=BUILD):
        self.program = installed / "gpubridged"
        self.folder = folder
        self.url = f"ipc://{folder}/gb.sock"
        self.ports = dict(listen or {"grpc": 0, "http": 0})
        self.settings = [
            "daemon.backend=cpu",
            f"daemon.cache_dir={BUILD}/tests/cache",
            f"daemon.kernel_dir={folder}/kernels",
            *settings,
        ]
        (folder / "kernels").mkdir(parents=True, exist_ok=True)
        (folder / "kernels/mischief.kernel").write_text(MISCHIEF)
        self.start()

    def start(self):
        words = [self.program, "--state-dir", "state", "--listen", self.url]
        for name, port in self.ports.items():
            scheme, mark, options = name.partition("?")
            words += ["--listen", f"{scheme}://127.0.0.1:{port}{mark}{options}"]
        for setting in self.settings:
            words += ["--set", setting]
        with open(self.folder / "log", "w") as log:
            self.process = subprocess.Popen(words, cwd=self.folder, stderr=log)
        eventually(lambda: f"on {self.url}\n" in self.log() or self.process.poll() is not None)
        assert self.process.poll() is None, self.log()
        ports = re.findall(r"listening on \S+://127\.0\.0\.1:(\d+)", self.log())
        self.ports = dict(zip(self.ports, map(int, ports), strict=True))

    def stop(self):
        self.process.send_signal(signal.SIGTERM)
        assert self.process.wait(60) == 0, self.log()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def log(self):
        return (self.folder / "log").read_text()

    def address(self, name="grpc"):
        return f"127.0.0.1:{self.ports[name]}"

    def gbctl(self, *words):
        ran = run(BUILD / "gbctl", "--url", self.url, *words)
        assert ran.returncode == 0, ran.stderr
        return ran.stdout

    def status(self):
        return json.loads(self.gbctl("status", "--json"))

    def jobs(self, kind):
        return self.status()["jobs"][kind]

    def channel(self, name="grpc"):
        return grpc.insecure_channel(self.address(name), [("grpc.max_receive_message_length", -1)])

    def stub(self):
        return services.GpuBridgeStub(self.channel())
