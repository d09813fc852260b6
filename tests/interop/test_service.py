"""The daemon between its service manager and its workers."""

import os
import re
import shutil
import signal
import socket
from pathlib import Path

import pytest
from support import BUILD, eventually, job, pb


def worker_of(daemon):
    daemon.gbctl("run", "vector-sum", "x=1")
    return daemon.status()["devices"][0]["worker_pids"][0]


def test_systemd_hears_of_each_state(start, folder, monkeypatch):
    if b"sd_notify" not in (BUILD / "gpubridged").read_bytes():
        pytest.skip("this build has no libsystemd")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(str(folder / "notify"))
        manager.settimeout(60)
        monkeypatch.setenv("NOTIFY_SOCKET", str(folder / "notify"))
        monkeypatch.setenv("WATCHDOG_USEC", "400000")

        def hear(word):
            eventually(lambda: word in manager.recv(4096).decode().split())

        daemon = start()
        hear("READY=1")
        hear("WATCHDOG=1")
        daemon.process.send_signal(signal.SIGHUP)
        hear("RELOADING=1")
        hear("READY=1")
        daemon.process.send_signal(signal.SIGTERM)
        hear("STOPPING=1")
        assert daemon.process.wait(60) == 0


def test_a_worker_has_no_secret_no_socket_and_no_network(start, monkeypatch):
    monkeypatch.setenv("GPUBRIDGE_TOKEN", "not-for-workers")
    daemon = start()
    worker = Path(f"/proc/{worker_of(daemon)}")
    assert b"not-for-workers" not in (worker / "environ").read_bytes()
    sockets = [fd.name for fd in (worker / "fd").iterdir() if "socket" in os.readlink(fd)]
    assert sockets == ["3"]  # to the daemon
    assert "no network" in daemon.stub().Run(job("mischief", [-11])).results[0].log


def test_neither_kernel_nor_client_can_forge_a_line_of_the_log(start):
    daemon = start("daemon.log_level=debug")
    stub = daemon.stub()
    stub.Run(job("mischief", [-12]))
    stub.Run.future(job("k\ngpubridged: error: forged", [1])).exception()
    eventually(lambda: "forged" in daemon.log())
    assert not re.search("^gpubridged: error", daemon.log(), re.M)


def test_a_worker_of_another_version_is_noticed(start, folder):
    for name in ("gpubridged", "gpubridge-worker", "gpubridge-cpu.so"):
        shutil.copy(BUILD / name, folder)
    daemon = start(installed=folder)
    version = daemon.status()["version"].encode()
    worker = folder / "gpubridge-worker"
    upgraded = worker.read_bytes().replace(version, b"9" + version[1:])
    worker.unlink()
    worker.write_bytes(upgraded)
    worker.chmod(0o755)
    error = daemon.stub().Run(job("mischief", [1])).results[0].error
    assert error.code == pb.UNAVAILABLE and "another version" in error.message
    assert "restart gpubridged" in daemon.log()
