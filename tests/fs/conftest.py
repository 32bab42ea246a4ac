"""One S3 server, on loopback, for each module that needs it."""

import os
import shutil
import uuid

import pytest
from support.servers import s3_environment, s3_server


@pytest.fixture(scope="module")
def bucket(program, tmp_path_factory):
    server = program("weed" if shutil.which("weed") else "moto_server")
    name = f"test-{uuid.uuid4().hex}"
    with (
        s3_server(server, tmp_path_factory.mktemp("s3"), name) as port,
        pytest.MonkeyPatch.context() as patch,
    ):
        for key in [key for key in os.environ if key.startswith("AWS_")]:
            patch.delenv(key)
        for key, value in s3_environment(port).items():
            patch.setenv(key, value)
        yield f"s3://{name}"
