"""A GenomicsDB workspace is imported from a bucket as from a disk."""

from random import Random

from support.failures import put_files
from support.stores import contents
from support.workspaces import added

from fuzz.workspaces import make_workspace
from genarray.fs.locations import location_of


def test_a_workspace_in_a_bucket(tmp_path, bucket):
    made, remote = make_workspace(Random(1), mutates=False), location_of(bucket) / "genomicsdb"
    put_files(remote, made.files)
    calls = contents(added(tmp_path / "remote", remote))
    assert calls == contents(added(tmp_path / "local", made.write(tmp_path / "workspace")))
    assert len(calls) == len(made.expected)
