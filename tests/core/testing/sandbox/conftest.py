"""The sandbox is judged by the vendors' own clients, which validate every reply against their specs."""

import time

import arcadepy
import composio_client
import httpx
import pytest

# The clients speak plain HTTP. With verify=False, they skip loading certificates, which outlasts most tests.


@pytest.fixture
def http(sandbox):
    headers = {"authorization": f"Bearer {sandbox.api_key}", "x-api-key": sandbox.api_key}
    with httpx.Client(
        base_url=sandbox.url, headers=headers, trust_env=False, verify=False, timeout=60
    ) as client:
        yield client


def strict_options(sandbox):
    return {
        "base_url": sandbox.url,
        "max_retries": 0,
        "http_client": httpx.Client(trust_env=False, verify=False, timeout=60),
        "_strict_response_validation": True,
    }


@pytest.fixture
def arcade(sandbox):
    with arcadepy.Arcade(api_key=sandbox.api_key, **strict_options(sandbox)) as client:
        yield client


@pytest.fixture
def composio(sandbox):
    settings = {"COMPOSIO_API_KEY": sandbox.api_key}
    with composio_client.Composio.from_env(settings, **strict_options(sandbox)) as client:
        yield client


@pytest.fixture
def composio_tools(composio):
    """Lists every page."""

    def listed(**filters):
        page = composio.tools.list(**filters)
        tools = list(page.items)
        while page.next_cursor:
            page = composio.tools.list(**filters, cursor=page.next_cursor)
            tools += page.items
        return tools

    return listed


@pytest.fixture
def wait_for_request(sandbox):
    def wait(path):
        deadline = time.monotonic() + 60
        while not any(path in request.path for request in sandbox.requests):
            if time.monotonic() > deadline:
                pytest.fail(f"no request for {path} arrived")
            time.sleep(0.005)

    return wait
