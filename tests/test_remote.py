"""Stores and inputs in an S3 bucket, and inputs on a web server, all on loopback."""

import json
import os
import random
import shutil
import subprocess
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest
from servers import s3_environment, s3_server, web_server
from small_cohort import BEGINS, CONTIGS, assert_answers, gvcf, header, twin_of, write_gvcfs
from stores import GENARRAY, NOW, contents, launcher_command, states
from support import run_genarray, write_bcf, write_loader, write_vcf

import genarray
from genarray.load import staging
from genarray.model.places import place_of
from genarray.model.sizes import Sizes
from genarray.model.urls import Url

pytestmark = [
    pytest.mark.filterwarnings("error::genarray.GenarrayWarning"),
    pytest.mark.xdist_group("remote"),
]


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


@pytest.fixture
def store(bucket):
    return f"{bucket}/{uuid.uuid4().hex}/my cohort"


@pytest.fixture
def web(tmp_path):
    with web_server(tmp_path) as server:
        yield server


def upload(paths, folder):
    for path in paths:
        for each in path.parent.glob(f"{path.name}*"):
            (place_of(folder) / each.name).write_bytes(each.read_bytes())
    return [f"{folder}/{path.name}" for path in paths]


def long_vcf(folder):
    """Three megabytes that do not compress."""
    rng, length = random.Random(0), 1_000_000
    lines = (
        f"chr1\t{pos}\t{rng.randbytes(60).hex()}\tA\tC\t.\t.\t.\tGT\t0/1\n"
        for pos in range(1, length, 20)
    )
    return write_vcf(folder / "long.vcf", header("A", {"chr1": length}) + "".join(lines), "tbi")


def test_a_store_s_whole_life_in_a_bucket(store, tmp_path, program):
    a, b, c, d = upload(write_gvcfs(tmp_path, "ABCD"), f"{store}-inputs")
    assert run_genarray("init", store, a, b, "--partitions", 2).returncode == 0
    assert states(store) == [(0, "pending"), (1, "pending")]
    mpirun = [*launcher_command(program("mpirun")), "-n", "2", GENARRAY]
    subprocess.run([*mpirun, "load", f"{store}/loader.json"], check=True, timeout=120)
    assert_answers(f"{store}/loader.json", twin_of("AB"))
    assert genarray.load_files(f"{store}/loader.json").loaded == []
    genarray.add_files(store, [c, d])
    snapshot = genarray.history(store)[-1]["snapshot"]
    genarray.remove_samples(store, "B")
    assert genarray.compact(store).new_segments == 2
    assert_answers(genarray.open(store, snapshot=snapshot), twin_of("ABCD"))
    assert genarray.vacuum(store, keep=NOW).segments == 4
    assert len({name.split("/")[0] for name in (place_of(store) / "variants").sizes()}) == 2
    assert_answers(store, twin_of("ACD"))
    assert genarray.verify(store).problems == []

    genarray.add_files(tmp_path / "local", [a, c, d])
    assert (
        run_genarray("view", store).stdout == run_genarray("view", tmp_path / "local").stdout != ""
    )
    query = {"workspace": store, "scan_full": True}
    assert len(list(genarray.Query(query).calls())) > 50


def test_adds_race_in_a_bucket(store, tmp_path):
    with ThreadPoolExecutor(6) as pool:
        list(
            pool.map(
                lambda path: genarray.add_files(store, [path]), write_gvcfs(tmp_path, "ABCDEF")
            )
        )
    opened = genarray.open(store)
    assert sorted(opened.sample_rows.values()) == list(range(6))
    assert_answers(opened, twin_of(opened.samples))


def test_a_commit_whose_answer_was_lost_is_not_made_twice(store, tmp_path, monkeypatch):
    create = Url.create
    monkeypatch.setattr(Url, "create", lambda *arguments: create(*arguments) and create(*arguments))
    assert genarray.add_files(store, write_gvcfs(tmp_path, "A")).loaded == [0]
    assert_answers(store, twin_of("A"))


def test_a_load_into_a_bucket_resumes(store, tmp_path, monkeypatch):
    loader = write_loader(tmp_path, write_gvcfs(tmp_path, "AB"), CONTIGS, BEGINS, workspace=store)
    write_segment, calls = staging.write_segment, iter([True, True, False])

    def fail_later(*arguments):
        if not next(calls):
            raise OSError("the network is down")
        return write_segment(*arguments)

    with monkeypatch.context() as patch, pytest.raises(OSError, match="down"):
        patch.setattr(staging, "write_segment", fail_later)
        genarray.load_files(loader, threads=1, _sizes=Sizes(chunk_bytes=200, segment_bytes=600))
    assert genarray.status(loader)[0].reason == "the network is down"
    assert genarray.load_files(loader, claim=True).records < len(twin_of("AB").records)
    assert_answers(store, twin_of("AB"))


def test_a_query_fetches_only_its_pages_and_checks_them(store, tmp_path, monkeypatch):
    genarray.add_files(store, [long_vcf(tmp_path)])
    genarray.add_files(tmp_path / "local", [tmp_path / "long.vcf.gz"])
    fetched, read_ranges = [], Url.read_ranges

    def counted(url, ranges):
        fetched.extend(stop - start for start, stop in ranges)
        return read_ranges(url, ranges)

    monkeypatch.setattr(Url, "read_ranges", counted)
    opened = genarray.open(store)
    assert opened.calls("chr1:500001")["pos"].to_pylist() == [500_001]
    assert 0 < sum(fetched) < opened.info()["bytes"] / 5
    assert contents(store) == contents(tmp_path / "local")

    sizes = place_of(store).sizes()
    name = max(sizes, key=sizes.get)
    (place_of(store) / name).write_bytes(bytes(sizes[name]))
    with pytest.raises(genarray.StoreError, match=name.split("/")[1]):
        opened.calls("chr1:500001")
    place_of(store).delete([name])
    with pytest.raises(genarray.StoreError, match=name.split("/")[1]):
        opened.calls("chr1:500001")
    assert len(genarray.verify(store).problems) == 1


@pytest.mark.parametrize("form", ["plain", "gzip", "csi", "bcf"])
def test_inputs_from_a_web_server(web, tmp_path, form):
    path = tmp_path / "a b.vcf"
    path = (
        write_bcf(path.with_suffix(".bcf"), gvcf("A"))
        if form == "bcf"
        else write_vcf(path, gvcf("A"), form)
    )
    url = f"{web.url}/{path.name.replace(' ', '%20')}"
    assert genarray.add_files(tmp_path / "store", [url], partitions=2).loaded == [0, 1]
    assert_answers(tmp_path / "store", twin_of("A"))
    assert genarray.load_files(tmp_path / "store/loader.json").loaded == []
    assert genarray.history(tmp_path / "store")[0]["files"][0]["path"] == url


def test_a_rank_fetches_only_its_range(web, tmp_path):
    path = long_vcf(tmp_path)
    loader = write_loader(tmp_path, [path], {"chr1": 10**6}, range(0, 10**6, 50_000))
    callsets = {"A": {"row_idx": 0, "filename": f"{web.url}/{path.name}"}}
    (tmp_path / "callsets.json").write_text(json.dumps({"callsets": callsets}))
    assert genarray.load_files(loader, rank=9).records == 2500
    assert web.bytes_sent < path.stat().st_size / 2


def test_what_goes_wrong_with_a_url_is_said(web, tmp_path, store):
    (path,) = write_gvcfs(tmp_path, "A")
    web.has_ranges = False
    for arguments, message in [
        (["add", tmp_path / "s", f"{web.url}/none.vcf"], f"{web.url}/none.vcf: No such object"),
        (["add", tmp_path / "s", f"{web.url}/{path.name}"], "ange"),
        (["add", f"{web.url}/store", path], "a store is a folder, or is on s3://"),
        (["view", store], f"{store} does not exist"),
    ]:
        done = run_genarray(*arguments)
        assert (done.returncode, done.stderr.count("\n")) == (1, 1), done.stderr
        assert message in done.stderr
