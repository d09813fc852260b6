"""Tokens and TLS, at each kind of listener."""

import signal
import ssl
import urllib.error
import urllib.request

import grpc
import pytest
from support import (
    BUILD,
    eventually,
    health,
    health_services,
    job,
    output,
    pb,
    program,
    refusal,
    run,
    services,
)

ALICE, BOB, BOSS = "alice-" + "a" * 20, "bob-" + "b" * 20, "boss-" + "c" * 20
DOORS = {"tls+tcp": 0, "grpcs": 0, "https": 0}


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    """Three unrelated certificates for localhost, each in a file with its key."""
    folder = tmp_path_factory.mktemp("keys")
    for name in ("server", "client", "stranger"):
        words = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
        words += f" -subj /CN={name} -addext subjectAltName=DNS:localhost"
        words += f" -keyout {name}.key -out {name}.crt"
        run(program("openssl"), *words.split(), cwd=folder).check_returncode()
        parts = [(folder / f"{name}.{kind}").read_text() for kind in ("crt", "key")]
        (folder / f"{name}.pem").write_text("".join(parts))
    return folder


@pytest.fixture
def secure(start, folder, keys):
    (folder / "tokens").touch(0o600)
    (folder / "tokens").write_text(f"alice run {ALICE}\nbob run {BOB}\r\nboss admin {BOSS}\n")
    files = f"tls.certificate={keys}/server.crt", f"tls.key={keys}/server.key"
    common = f"access.tokens={folder}/tokens", "daemon.log_level=debug", *files
    return lambda *settings: start(*common, *settings, listen=DOORS)


def gbctl(daemon, token, *words):
    url = f"tls+tcp://localhost:{daemon.ports['tls+tcp']}"
    return run(BUILD / "gbctl", "--url", url, *words, env={"GPUBRIDGE_TOKEN": token})


def channel(daemon, keys, authority="server", client=None):
    own = [(keys / f"{client}.{kind}").read_bytes() for kind in ("key", "crt")] if client else []
    credentials = grpc.ssl_channel_credentials((keys / f"{authority}.crt").read_bytes(), *own)
    return grpc.secure_channel(f"localhost:{daemon.ports['grpcs']}", credentials)


def bearer(token):
    return [("authorization", f"Bearer {token}")]


def https_status(daemon, keys, path, token=None):
    url = f"https://localhost:{daemon.ports['https']}{path}"
    context = ssl.create_default_context(cafile=keys / "server.crt")
    request = urllib.request.Request(url, headers=dict(bearer(token)) if token else {})
    try:
        return urllib.request.urlopen(request, context=context).status
    except urllib.error.HTTPError as error:
        return error.code


@pytest.mark.parametrize("token", ["", ALICE[:-1], ALICE + "a", "x" * 300], ids=range(4))
def test_no_token_or_a_wrong_one_is_refused(secure, keys, token):
    daemon = secure()
    trust = "--ca-file", keys / "server.crt"
    assert "UNAUTHENTICATED" in gbctl(daemon, token, *trust, "status").stderr
    assert gbctl(daemon, ALICE, *trust, "run", "vector-sum", "x=1,2").stdout == "3\n"
    stub = services.GpuBridgeStub(channel(daemon, keys))
    request = job("vector-sum", [1, 2])
    assert output(stub.Run(request, metadata=bearer(ALICE))) == [3]
    assert refusal(stub.Run, request, metadata=token and bearer(token))[0] == "UNAUTHENTICATED"
    assert https_status(daemon, keys, "/v2", token) == 401
    assert https_status(daemon, keys, "/v2", ALICE) == 200
    assert ALICE[:-1] not in daemon.log()


def test_health_needs_no_token(secure, keys):
    daemon = secure()
    assert https_status(daemon, keys, "/readyz") == 200
    answer = health_services.HealthStub(channel(daemon, keys)).Check(health.HealthCheckRequest())
    assert answer.status == answer.SERVING


def test_only_admin_adds_a_kernel(secure, keys):
    daemon = secure()
    add = "--ca-file", keys / "server.crt", "kernel", "add", BUILD / "examples/normalize.kernel"
    assert "PERMISSION_DENIED" in gbctl(daemon, ALICE, *add).stderr
    assert gbctl(daemon, BOSS, *add).returncode == 0


def test_a_reload_revokes_a_token(secure, keys, folder):
    daemon = secure()
    (folder / "tokens").write_text(f"bob run {BOB}\n")
    daemon.process.send_signal(signal.SIGHUP)
    eventually(lambda: https_status(daemon, keys, "/v2", ALICE) == 401)
    assert https_status(daemon, keys, "/v2", BOB) == 200


def test_the_client_verifies_the_daemon(secure, keys):
    daemon = secure()
    for words in (
        [],
        ["--ca-file", keys / "stranger.crt"],
        ["--ca-file", keys / "server.crt", "--server-name", "elsewhere.invalid"],
    ):
        ran = gbctl(daemon, ALICE, *words, "status")
        assert ran.returncode != 0 and "certificate" in ran.stderr
    assert "token:alice" in gbctl(daemon, ALICE, "--no-verify", "status").stdout


def test_the_daemon_verifies_clients_if_told_to(secure, keys):
    daemon = secure(f"tls.client_ca={keys}/client.crt")
    for name in (None, "stranger", "client"):
        own = ["--cert-file", keys / f"{name}.pem"] if name else []
        ran = gbctl(daemon, ALICE, "--ca-file", keys / "server.crt", *own, "status")
        assert (ran.returncode == 0) == (name == "client"), ran.stderr
        stub = services.GpuBridgeStub(channel(daemon, keys, client=name))
        call = stub.GetStatus.future(pb.GetStatusRequest(), metadata=bearer(ALICE))
        assert call.code().name == ("OK" if name == "client" else "UNAVAILABLE")


def test_a_large_array_crosses_tls(secure, keys):
    stub = services.GpuBridgeStub(channel(secure(), keys))
    assert output(stub.Run(job("mischief", [3] * 900_000), metadata=bearer(BOB))) == [7] * 900_000


def test_nobody_reaches_anothers_buffer_even_on_one_connection(secure, keys):
    stub = services.GpuBridgeStub(channel(secure(), keys))
    alice = {"metadata": bearer(ALICE)}
    handle = stub.CreateBuffer(pb.CreateBufferRequest(size_bytes=4), **alice).handle
    stub.WriteBuffer(pb.WriteBufferRequest(buffer={"handle": handle}, data=b"mine"), **alice)
    stub.NameBuffer(pb.NameBufferRequest(handle=handle, name="diary"), **alice)
    for other in ({"metadata": bearer(BOB)}, {"metadata": bearer(BOSS)}):
        assert not stub.ListBuffers(pb.ListBuffersRequest(), **other).buffers
        removal = pb.RemoveBufferRequest(name="diary")
        assert refusal(stub.RemoveBuffer, removal, **other)[0] == "NOT_FOUND"
        for buffer in ({"handle": handle}, {"name": "diary"}):
            read = pb.ReadBufferRequest(buffer=buffer, size_bytes=4)
            assert refusal(stub.ReadBuffer, read, **other)[0] == "NOT_FOUND"
            x = pb.Argument(name="x", type=pb.F32, shape=[1], buffer=buffer)
            reply = stub.Run(pb.RunRequest(kernel="vector-sum", jobs=[{"args": [x]}]), **other)
            assert reply.results[0].error.code == pb.NOT_FOUND
            assert stub.ReadBuffer(read, **alice).data == b"mine"


def test_a_network_needs_tls_and_tokens_or_plain_words(keys, folder):
    (folder / "tokens").touch(0o600)
    tls = f"--set tls.certificate={keys}/server.crt --set tls.key={keys}/server.key"
    tokens = f"--set access.tokens={folder}/tokens"

    def check(words):
        return run(BUILD / "gpubridged", "--check-config", *words.split())

    assert "both TLS and tokens" in check(f"--listen grpc://0.0.0.0:1 {tls} {tokens}").stderr
    assert "both TLS and tokens" in check(f"--listen tls+tcp://0.0.0.0:1 {tls}").stderr
    assert check(f"--listen grpcs://0.0.0.0:1 {tls} {tokens}").returncode == 0
    assert check("--listen tcp://0.0.0.0:1 --set access.allow_insecure_network=yes").returncode == 0
    (folder / "tokens").chmod(0o644)
    assert "open to every user" in check(tokens).stderr
