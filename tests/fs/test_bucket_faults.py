"""A store of both formats in a bucket survives failed requests, kills and damage."""

import errno
import random
import re
import uuid
from contextlib import contextmanager, suppress
from itertools import count

import pytest
from support.failures import (
    assert_survives_each_failure,
    assert_survives_kills,
    files_of,
    make_mixed,
    prepared,
    put_files,
)
from support.stores import contents, segments_in_use

import genarray
from genarray.fs.locations import location_of
from genarray.fs.urls import Url

pytestmark = [
    pytest.mark.xdist_group("bucket faults"),
    # The failures are injected above the client, so one kind of server is enough.
    pytest.mark.parametrize("bucket", ["s3"], indirect=True, scope="module"),
]
# An array's other files are uploaded just as this one is.
LIKE_OTHERS = re.compile(r"/segment-\w+/\w+/(?!.*/d0\.tdb)")


@pytest.fixture
def workspace(bucket):
    return location_of(f"{bucket}/{uuid.uuid4().hex}")


# SeaweedFS still lists the emptied folders of the run before.
@pytest.mark.filterwarnings("ignore:the log of .* does not account for")
@pytest.mark.parametrize("job", ["add", "compact"])
def test_the_nth_write_and_all_after_it_fail(workspace, tmp_path, monkeypatch, job):
    run, struck = prepared(job, tmp_path, workspace, is_mixed=True), []
    original = files_of(workspace)

    @contextmanager
    def failing(nth):
        kept = {name for name in original if "/segment-" in name} & workspace.sizes().keys()
        workspace.delete(list(workspace.sizes().keys() - kept))
        put_files(workspace, {name: original[name] for name in original.keys() - kept})
        struck.clear()
        numbers = count()

        def guarded(write):
            def fail_or_write(url, *arguments):
                if struck or (not LIKE_OTHERS.search(url.key) and next(numbers) == nth):
                    struck.append(url)
                    raise OSError(errno.EIO, "injected", str(url))
                return write(url, *arguments)

            return fail_or_write

        with monkeypatch.context() as patch, suppress(OSError, genarray.GenarrayError):
            for name in "write_bytes", "overwrite", "create", "delete":
                patch.setattr(Url, name, guarded(getattr(Url, name)))
            yield lambda: bool(struck)

    assert_survives_each_failure(job, run, workspace, failing, monkeypatch)


def test_kill_9_in_a_bucket(workspace, tmp_path):
    assert_survives_kills("add", tmp_path, workspace)


def test_damage_to_objects_of_either_format(workspace, tmp_path):
    make_mixed(tmp_path, workspace)
    rng, whole = random.Random(0), contents(workspace)
    for segment in sorted(segments_in_use(workspace), key=str):
        values = sorted(name for name in segment.sizes() if name.endswith("_var.tdb"))
        for victim in segment / "manifest.json", segment / rng.choice(values):
            data = bytearray(kept := victim.read_bytes())
            data[rng.randrange(len(data))] ^= 1 << rng.randrange(8)
            victim.write_bytes(bytes(data))
            assert [segment.name in each for each in genarray.verify(workspace).problems] == [True]
            with pytest.raises(genarray.StoreError, match=segment.name):
                contents(workspace)
            victim.write_bytes(kept)
    assert contents(workspace) == whole
