import socket
from contextlib import contextmanager

import pytest

from claw_core.testing import cassette


@pytest.fixture
def path(tmp_path):
    return tmp_path / "cassettes" / "one.yaml"


@pytest.fixture
def recording(configured, monkeypatch, path):
    """A block that records from the sandbox, which stands in for both vendors."""
    monkeypatch.setenv("COMPOSIO_API_KEY", configured.api_key)
    monkeypatch.setenv("COMPOSIO_BASE_URL", configured.url)
    return lambda **options: cassette(path, "all", **options)


@pytest.fixture
def replaying(monkeypatch, path):
    """A block that replays with no key, and in which nothing can connect."""

    def refuse(*arguments):
        pytest.fail("A replay opened a connection.")

    @contextmanager
    def replaying(**options):
        with monkeypatch.context() as patch:
            patch.setattr(socket.socket, "connect", refuse)
            for vendor in ("ARCADE", "COMPOSIO"):
                patch.delenv(f"{vendor}_API_KEY", raising=False)
                # Still loopback, should a fault in claw let a request out.
                patch.setenv(f"{vendor}_BASE_URL", "http://127.0.0.1:9")
            with cassette(path, "none", **options) as playing:
                yield playing

    return replaying
