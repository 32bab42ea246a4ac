"""One S3 server and one Azure server, on loopback, for each module that needs them."""

import shutil
import uuid

import pytest
from support.servers import azure_environment, azure_server, s3_environment, s3_server, use_cloud


@pytest.fixture(scope="module", params=["s3", "az"])
def bucket(request, program, tmp_path_factory):
    if request.param == "s3":
        server = program("weed" if shutil.which("weed") else "moto_server")
        serve, environment = s3_server, s3_environment
    else:
        server, serve, environment = program("azurite-blob"), azure_server, azure_environment
    name = f"test-{uuid.uuid4().hex}"
    with (
        serve(server, tmp_path_factory.mktemp(request.param), name) as port,
        pytest.MonkeyPatch.context() as patch,
    ):
        use_cloud(patch, environment(port))
        yield f"{request.param}://{name}"
