"""A Redis as docs/guides/deployment.md sets it up: with TLS, a password and synced persistence."""

import shutil
import subprocess
from contextlib import contextmanager

import pytest

from claw_core import Denied, Done, Supervisor, Toolbox
from claw_core.errors import StoreError
from claw_core.store import open_store
from support.catalogs import MAIL, USER
from support.relay import free_port, require_redis

pytestmark = pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl")


@pytest.fixture
def port():
    """Also makes a certificate in the working folder. It is its own CA, and serves both sides."""
    request = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 1 "
        "-keyout key.pem -out cert.pem -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    )
    subprocess.run(request.split(), capture_output=True, check=True)
    return free_port()


@contextmanager
def serving(port, client_certificates="no"):
    require_redis()
    command = (
        f"redis-server --bind 127.0.0.1 --port 0 --tls-port {port} --tls-auth-clients {client_certificates} "
        "--tls-cert-file cert.pem --tls-key-file key.pem --tls-ca-cert-file cert.pem --requirepass hunter2 "
        "--appendonly yes --appendfsync always --maxmemory-policy noeviction"
    )
    with subprocess.Popen(command.split(), stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        try:
            for line in process.stdout:
                if b"Bad directive" in line:
                    pytest.skip("needs a redis-server built with TLS")
                if b"Ready to accept" in line:
                    break
            yield f"rediss://:hunter2@127.0.0.1:{port}/0"
        finally:
            process.kill()


def test_a_worker_outlives_a_crash_of_redis_and_repeats_no_write(granted, port):
    with serving(port) as url:
        supervisor = Supervisor(store=f"{url}?ssl_ca_certs=cert.pem")
        toolbox = Toolbox(granted.arcade(), allow=["Gmail.*"], user_id=USER, supervisor=supervisor)
        first = toolbox.call("Gmail.SendEmail", MAIL, call_id="1")
        assert isinstance(first, Done)

    assert isinstance(toolbox.call("Gmail.SendEmail", MAIL, call_id="2"), Denied)

    with serving(port):
        assert toolbox.call("Gmail.SendEmail", MAIL, call_id="1") == first
        assert len(granted.executions) == 1
        assert isinstance(toolbox.call("Gmail.SendEmail", MAIL, call_id="2"), Done)


def test_each_mistake_with_tls_names_its_fix(port):
    with serving(port, client_certificates="yes") as url:
        trusting = f"{url}?ssl_ca_certs=cert.pem"
        for wrong, fix in {
            url: "ssl_ca_certs=",
            f"{url}?ssl_ca_certs=missing.pem": "check the files",
            trusting: "ssl_certfile=",
            url.replace("rediss", "redis"): "need rediss://",
        }.items():
            with pytest.raises(StoreError, match=fix):
                open_store(wrong).get("a", "1")

        assert open_store(f"{trusting}&ssl_certfile=cert.pem&ssl_keyfile=key.pem").add("a", "1", 1, 60)
