"""The routes that the page asks, against the library."""

import io
import json
import re
from dataclasses import replace
from urllib.parse import urlencode

import pyarrow as pa
import pytest
from pyarrow import feather
from support.files import write_vcf
from support.repeats import DECLARATIONS, vcf_text, write_fasta
from support.served import PREFIX, proxying, served

import genarray
from genarray.catalog.lookup import spelling_of
from genarray.catalog.variants import EVERY_KIND, LETTERS
from genarray.export._tsv import tsv_lines
from genarray.export.tables import tsv_cells
from genarray.server.answers import arrow_answer
from genarray.server.app import routes

pytestmark = [
    pytest.mark.filterwarnings("ignore:only the first record"),
    pytest.mark.xdist_group("server"),
]

COUNTS = "het", "hom_alt", "hom_ref", "other_alt", "no_call", "ac", "an", "af"


def tsv(server, path, body=None, **parameters):
    status, text, _ = server.ask(path, body, format="tsv", **parameters)
    assert status == 200, text
    return [line.split("\t") for line in text.decode().splitlines()]


def refusal(server, path, **parameters):
    status, text, _ = server.ask(path, **parameters)
    assert status == 400, text
    return text.decode()


def test_every_route_of_data_needs_the_token(cohort_server):
    stranger, public = replace(cohort_server, token=None), set()
    for route in routes(settings=None):
        path = route.path_format.format(name="page", id="cohort")
        for body in [None] * ("GET" in route.methods) + [""] * ("POST" in route.methods):
            if stranger.ask(path, body)[0] != 401:
                public.add(path)
    assert public == {"/", "/lunaris/lunaris.html", "/page.js", "/page.css"}
    assert [each.ask("/absent.js")[0] for each in (stranger, cohort_server)] == [401, 404]


@pytest.mark.parametrize("chosen", [slice(None), slice(5, 1, -2)], ids=["all", "two"])
def test_the_map_is_the_catalog_s_answer(cohort_server, cohort, chosen):
    names = cohort.samples[chosen]
    variants = cohort.variants(samples=names).to_pylist()
    calls = cohort.carriers([row["variant_id"] for row in variants], names, zygosity=EVERY_KIND)
    drawn = cohort_server.json("/api/map", sample=names)
    assert (drawn["samples"], drawn["rest"]) == (names, [])
    assert [[row[key] for key in COUNTS] for row in drawn["rows"]] == [
        [row[key] for key in COUNTS] for row in variants
    ]
    words = [[LETTERS[letter] for letter in row["zygosities"]] for row in drawn["rows"]]
    assert [word for row in words for word in row] == calls["zygosity"].to_pylist()
    assert [row[-len(names) :] for row in tsv(cohort_server, "/api/map", sample=names)[1:]] == words
    carried = cohort_server.json("/api/map", sample=names, carried="yes")["rows"]
    assert carried == [row for row in drawn["rows"] if row["het"] + row["hom_alt"]]


@pytest.mark.parametrize("source", ["catalog", "sites"])
def test_a_cut_map_goes_on_where_it_stopped(cohort_server, source):
    whole, seen, rest = cohort_server.json("/api/map", source=source)["rows"], [], ["chr1", "chrX"]
    while rest:
        part = cohort_server.json("/api/map", source=source, region=rest, limit=40)
        assert len(part["rows"]) == 40 or not part["rest"]
        seen, rest = seen + [row for row in part["rows"] if row not in seen], part["rest"]
    assert seen == whole and len(whole) > 80
    assert "only with JSON" in refusal(cohort_server, "/api/map", limit=5, format="tsv")


def test_without_a_catalog_the_map_has_each_alt_of_each_site(bare_server, cohort):
    def zygosity(gt, allele):
        if allele in gt:
            return "hom_alt" if {*gt} == {allele} else "het"
        return "other_alt" if max(gt) > 0 else "hom_ref" if 0 in gt else "no_call"

    matrix = cohort.genotypes("chr1")
    wanted = [
        (pos, alleles[0], alt, [zygosity(gt, n) for gt in gts.tolist()], (gts == n).sum())
        for pos, alleles, gts in zip(matrix.pos, matrix.alleles, matrix.gt, strict=True)
        for n, alt in enumerate(alleles)
        if n and alt not in ("*", "<NON_REF>")
    ]
    rows = bare_server.json("/api/map", region="chr1")["rows"]
    assert wanted == [
        (row["pos"], row["ref"], row["alt"], [*map(LETTERS.get, row["zygosities"])], row["ac"])
        for row in rows
    ]
    assert [row["af"] for row in rows] == pytest.approx([r["ac"] / r["an"] for r in rows], 1e-5)
    for row in rows[:8]:
        asked = {"region": f"chr1:{row['pos']}", "name": row["name"], "zygosity": EVERY_KIND}
        calls = bare_server.json("/api/site_carriers", **asked)
        assert [call["zygosity"] for call in calls] == [*map(LETTERS.get, row["zygosities"])]


@pytest.mark.parametrize(
    ("text", "regions"),
    [
        ("1:1-100", ["chr1:1-100"]),
        (" chr1:100\u2013200 ", ["chr1:100-200"]),
        ("1", ["chr1"]),
        ("chrX:5+", None),
        ("chr1:1-0,100,X:7", ["chr1:1-100", "chrX:7"]),
        ("tp53", ["chr1:50-120"]),
        ("TP53, CDKN2B-AS1", ["chr1:50-120", "chrX:9-99"]),
        ("TP53\r\n\r\nchrX:7", ["chr1:50-120", "chrX:7"]),
        ("chr1:5000-6000", []),
    ],
)
def test_a_search_for_regions(cohort_server, cohort, text, regions):
    found = cohort_server.json("/api/search", q=text)
    regions = [f"chrX:5-{found['window']['length']}"] if regions is None else regions
    assert (found["regions"], found["variants"]) == (regions, [])
    assert bool(found["window"]) == (len(regions) == 1)


def test_a_search_for_a_sample_ignores_letter_case(cohort_server, bare_server, cohort):
    for server in cohort_server, bare_server:
        assert server.json("/api/search", q="lab-2026-wgs-0002") == {"sample": cohort.samples[1]}


@pytest.mark.parametrize("text", ["id 1, id 2", "rs2 id 1", "id 1;rs2", "id 1 id 2 chrX:7"])
def test_an_id_may_be_in_a_list(cohort_server, text):
    found = cohort_server.json("/api/search", q=text)
    assert sorted(each["variant_id"] for each in found["variants"]) == [1, 2]


def test_a_search_for_variants(cohort_server, cohort):
    row = next(each for each in cohort.modified("chr1").to_pylist() if each["old_variant"])
    last = cohort.variants("chrX").to_pylist()[-1]
    record = "{contig}\t{pos}\t.\t{ref}\t{alt},<NON_REF>\t50\tPASS\tDP=3\tGT" + "\t0/1" * 20_000
    forms = "{contig}:{pos}:{ref}:{alt}", "1-{pos}-{ref}-{alt}", "{contig}:{pos} {ref}>{alt}"
    forms += "1 {pos} {ref} {alt}", "{old_variant}", "rs{variant_id}", "id {variant_id}"
    for form in *forms, record, record.replace("\t", " "), f"#CHROM\tPOS\n{record}\n":
        found = cohort_server.json("/api/search", body=urlencode({"q": form.format(**row)}))
        assert [each["variant_id"] for each in found["variants"]] == [row["variant_id"]], form[:50]
        assert found["window"]["first"] <= row["pos"] <= found["window"]["last"]
        assert "0/1" not in found["q"]
        assert cohort_server.json("/api/search", q=found["q"]) == found
    both = [row["variant_id"], last["variant_id"]]
    for text in (
        f"rs{both[0]}, {both[1]}",
        *(between.join(map(spelling_of, [row, last])) for between in " ,\n"),
    ):
        found = cohort_server.json("/api/search", q=text)
        assert [each["variant_id"] for each in found["variants"]] == both, text
        assert found["regions"] == [f"chr1:{row['pos']}", f"chrX:{last['pos']}"]
    unseen = ["rs999999", f"{spelling_of(row)}GATTACA"]
    found = cohort_server.json("/api/search", q=" ".join(unseen))
    assert (found["variants"], found["unseen"]) == ([], unseen)
    assert cohort_server.json("/api/search", q=cohort.samples[4]) == {"sample": cohort.samples[4]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("TP54", "no contig or gene 'TP54'.*TP53"),
        ("chr9:1-5", "chr9"),
        ("chr1:200-100", "ends before it begins"),
        ("chr1:1-x", "write it as chr1:100-200"),
        ("chr1 100 200", "write a region as"),
        ("chr9:5:A:C", "no contig 'chr9'"),
        ("chr1:5:ACGTACGTAC:G", "not the reference's"),
        ("chr1\t5\t.\tA\t<NON_REF>\t.\t.\tEND=9", "no ALT to look up"),
        ("99999", "no variant with the id"),
    ],
)
def test_a_search_that_is_wrong_says_why(cohort_server, text, message):
    assert re.search(message, refusal(cohort_server, "/api/search", q=text))


def test_what_the_samples_box_takes(cohort_server, cohort):
    def chosen(text):
        return cohort_server.json("/api/search", samples=text)["samples"]

    names = cohort.samples
    assert chosen("All") == {"text": "All", "names": None, "where": None}
    assert chosen(", ".join(names[::-1]))["names"] == names[::-1]
    assert chosen(" ".join(names[:4]))["names"] == names[:4]
    assert chosen(f"^{names[5]},001")["names"] == [*names[:5], names[6]]
    assert chosen("001, east") == chosen("001, population=east")
    assert chosen("001, east")["names"] == ["001", *names[:3]]
    assert chosen("population=far north")["names"] == names[3:7]
    assert chosen("sex=\u201cmale\u201d && age>32")["where"] == 'sex="male" && age>32'
    assert chosen("Population = east") == chosen("population=east")
    for text, where in [
        ("population=far north && SEX != male", 'population="far north" && SEX!="male"'),
        ('sample="sex=male" || age=31', 'sample="sex=male" || age=31'),
    ]:
        assert chosen(text)["where"] == where
    for text, message in [
        ("POPULATION=west", "the groups are population=east"),
        ("eats", "did you mean 'east'"),
        ("001, population=west", "the groups are population=east, population=far north"),
        ("001, nobody", "no sample 'nobody'"),
        ("height>2", "no column 'height'"),
        (f"^{','.join(names)}", "selects no sample"),
    ]:
        assert message in refusal(cohort_server, "/api/search", samples=text)
    assert [(each["label"], each["size"]) for each in cohort_server.json("/api/groups")] == [
        ("sex=female", 4),
        ("sex=male", 4),
        ("population=east", 3),
        ("population=far north", 4),
    ]


def test_the_routes_of_a_sample(cohort_server, cohort):
    name = cohort.samples[1]
    assert cohort_server.json("/api/sample_table") == cohort.sample_table().to_pylist()
    assert cohort_server.json("/api/stats", sample=name) == cohort.stats(samples=name).to_pylist()
    carried = cohort.variants(zygosity={name: "carrier"}).to_pylist()
    assert cohort_server.json("/api/variants", carrier=name, limit=7) == carried[:7]


def test_no_cell_of_a_table_is_a_formula(cohort_server):
    heading, *rows = tsv(cohort_server, "/api/map", region="chr1")
    assert heading[-2:] == ["'=1+1", "'001"]
    assert {row[heading.index("known.NOTE")][:2] for row in rows} == {"'@"}
    steps = {"in": {"tool": "StoreCallsReader", "fields": ["sample", "gt"]}}
    steps["out"] = {"tool": "JSONWriter", "from": "in"}
    request = {"id": "", "regions": {"chr1": [{"begin": 1, "end": 30}]}, "recipe": steps}
    heading, *rows = tsv(cohort_server, "/lunaris/query", json.dumps(request))
    assert {"'=1+1", "'001"} < {row[heading.index("sample")] for row in rows}


def test_a_recipe_s_negative_numbers_stay_numbers():
    column = pa.array(["-0.3", "+1e-9", "-1+1", "=1", None, "'-2"])
    lines = tsv_lines([tsv_cells("beta", column, is_untyped=True)], len(column))
    assert lines.decode().splitlines() == ["-0.3", "+1e-9", "'-1+1", "'=1", "", "''-2"]


def test_feather_of_several_batches():
    table = pa.table({"pos": range(1000)})
    text = b"".join(arrow_answer("feather", table.schema, table.to_batches(300)).texts)
    assert feather.read_table(io.BytesIO(text)) == table


def test_a_ticket_behind_a_proxy_has_its_prefix(cohort_server):
    with proxying(cohort_server) as proxy:
        ticket = replace(cohort_server, port=proxy.server_port).json(f"{PREFIX}/variants/cohort")
    assert ticket["htsget"]["urls"][0]["url"].startswith(f"{proxy.url}{PREFIX}/api/genotypes?")


@pytest.mark.filterwarnings("ignore::genarray.GenarrayWarning")
def test_what_the_catalog_cannot_answer_is_drawn_from_the_sites(tmp_path):
    declared = DECLARATIONS + '##INFO=<ID=SVLEN,Number=.,Type=Integer,Description="Length">\n'

    def add(name, *lines):
        text = vcf_text({"chr1": 20, "decoy": 20}, [name], lines, declared)
        genarray.add_files(store, write_vcf(tmp_path / f"{name}.vcf", text))

    store = tmp_path / "store"
    add("A", "chr1 5 . A <INS> . . SVLEN=300 GT 0/1", "decoy 3 . A C . . . GT 1/1")
    genarray.build_catalog(store, reference := write_fasta(tmp_path / "ref.fa", {"chr1": "A" * 20}))
    with served(store) as server:
        assert server.json("/api/search", q="chr1")["source"] == "catalog"
        _, body, headers = server.ask("/api/search", q="decoy:1-9")
        assert json.loads(body)["source"] == "sites" and "skips decoy" in str(headers)
        reference.unlink()
        add("B", "chr1 5 . A <INS> . . SVLEN=60 GT 1/1")
        _, body, headers = server.ask("/api/search", q="chr1")
        assert json.loads(body)["source"] == "sites" and "is behind" in str(headers)
        assert str(tmp_path) not in str(headers)
        assert "is behind" in refusal(server, "/api/search", q="id 1")
        rows = server.json("/api/map", region="chr1", source="sites")["rows"]
        assert {row["name"]: row["zygosities"] for row in rows} == {
            "chr1:5-5:A:<INS>:300": "EU",
            "chr1:5-5:A:<INS>:60": "UO",
        }
        genarray.remove_samples(store, ["B"])
        for path in "/api/map", "/api/sample_table", "/api/stats", "/api/site_carriers":
            assert "it was removed" in refusal(server, path, sample="B")
        assert server.json("/api/map")["samples"] == ["A"]
