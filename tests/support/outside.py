"""What a test does when a program or data from outside the repository is missing."""

import os

import pytest


def absent(what):
    """Skips the test, except in CI, where a missing judge must not pass unnoticed."""
    if os.environ.get("CI") == "true":
        pytest.fail(f"{what} is missing")
    pytest.skip(f"{what} is missing")
