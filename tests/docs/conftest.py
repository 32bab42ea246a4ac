"""A reader's surroundings, which a page of the manual asks for with `<!-- fixture: NAME -->`."""

import os
import shutil
from pathlib import Path

import obstore
import pytest
from obstore.store import from_url
from support import servers
from support.workspaces import QUICK_START

import genarray


@pytest.fixture
def cluster(program, monkeypatch):
    """mpirun is real. ssh, srun and sbatch are stand-ins that stay on this machine."""
    program("mpirun")
    monkeypatch.setenv("PATH", str(Path(__file__).with_name("stand_ins")), prepend=os.pathsep)


@pytest.fixture
def buckets(program, tmp_path_factory, monkeypatch):
    """s3://lab, with the example's late samples under gvcfs/, and an empty az://genomes."""
    s3 = program("weed" if shutil.which("weed") else "moto_server")
    azurite, new_folder = program("azurite-blob"), tmp_path_factory.mktemp
    with (
        servers.s3_server(s3, new_folder("s3"), "lab") as s3_port,
        servers.azure_server(azurite, new_folder("azure"), "genomes") as azure_port,
    ):
        settings = servers.s3_environment(s3_port) | servers.azure_environment(azure_port)
        servers.use_cloud(monkeypatch, settings)
        genarray.write_example(data := new_folder("example") / "data")
        bucket = from_url("s3://lab/gvcfs", client_options={"allow_http": True})
        for path in data.glob("new/late*"):
            obstore.put(bucket, path.name, path)
        yield


@pytest.fixture
def postgres(program, monkeypatch):
    """An empty database, which a plain `psql` reaches."""
    program("pg_ctlcluster")
    with servers.postgres_server(max(Path("/usr/lib/postgresql").glob("*/bin"))) as psql:
        for key in [key for key in os.environ if key.startswith("PG")]:
            monkeypatch.delenv(key)
        flags = {"-h": "PGHOST", "-p": "PGPORT", "-U": "PGUSER", "-d": "PGDATABASE"}
        for flag, key in flags.items():
            monkeypatch.setenv(key, psql[psql.index(flag) + 1])
        monkeypatch.setenv("PSQLRC", os.devnull)
        yield


@pytest.fixture
def genomicsdb(program, monkeypatch):
    """GenomicsDB's own programs, with which a page makes the reader's workspace."""
    program("vcf2genomicsdb")
    for key, value in QUICK_START.items():
        monkeypatch.setenv(key, value)
