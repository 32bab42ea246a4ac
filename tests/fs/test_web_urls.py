"""Which client a URL gets. No request is made."""

import pytest

from genarray.fs import urls


@pytest.mark.parametrize(
    "host",
    [
        "lab.s3.us-east-1.amazonaws.com",
        "s3.us-east-1.amazonaws.com",
        "lab.blob.core.windows.net",
        "lab.r2.cloudflarestorage.com",
        "example.org",
    ],
)
def test_https_is_plain_http_on_any_host(host, monkeypatch):
    from obstore.store import HTTPStore

    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    client = urls._client_of(f"https://{host}", None)
    assert isinstance(client, HTTPStore) and client.url.rstrip("/") == f"https://{host}"
