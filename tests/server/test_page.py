"""The page in Chromium. The small cohort is reached through a proxy with a path prefix."""

import json
import re
from urllib.parse import parse_qsl, urlsplit

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright
from pyarrow import feather
from support.repeats import vcf_text, write_fasta
from support.served import PREFIX, TOKEN, proxying, served, serving
from support.servers import HOST
from support.stores import wait_until

import genarray
from genarray.catalog.lookup import spelling_of
from genarray.catalog.variants import EVERY_KIND

expect.set_options(timeout=20_000)

pytestmark = [
    pytest.mark.filterwarnings("ignore:only the first record"),
    pytest.mark.xdist_group("server"),
]

COLOURS = {"hom_ref": 0xE4EBF3, "het": 0x69A7DC, "hom_alt": 0x17324F}
COLOURS |= {"other_alt": 0xB9A6D3, "no_call": 0xF3D9A4}
# Notes the texts and rectangles of the map's latest drawing, with their places.
SPY = """
for (const name of ["clearRect", "fillText", "fillRect"]) {
  const own = CanvasRenderingContext2D.prototype[name];
  CanvasRenderingContext2D.prototype[name] = function (...given) {
    if (this.canvas.id === "map") {
      if (name === "clearRect") window.drawn = { texts: [], rectangles: 0 };
      if (name === "fillRect") drawn.rectangles++;
      if (name === "fillText") {
        const { x, y } = this.getTransform().transformPoint({ x: given[1], y: given[2] });
        drawn.texts.push([given[0], x, y]);
      }
    }
    return own.apply(this, given);
  };
}
"""


class Tab:
    def __init__(self, page):
        self.page, self.keys = page, page.keyboard

    def __getitem__(self, selector):
        return self.page.locator(f"#{selector}")

    def open(self, url, view=""):
        self.page.goto(f"{url}/?token={TOKEN}#{view}")
        wait_until(lambda: "sample" in self["summary"].inner_text())
        self.settle()

    def settle(self):
        # Playwright's own waits look only once a second, after the first few times.
        wait_until(lambda: not self.page.locator(".loading").count())

    def search(self, text=None, samples=None):
        for box, value in ("query", text), ("samples", samples):
            if value is not None:
                self[box].fill(value)
        self.keys.press("Enter")
        self.settle()

    def click(self, selector):
        self[selector].click()
        self.settle()

    def download(self, button):
        with self.page.expect_download() as download:
            self[button].click()
        return download.value.path()

    def table(self, button):
        heading, *lines = self.download(button).read_text().splitlines()
        return [dict(zip(heading.split("\t"), line.split("\t"), strict=True)) for line in lines]

    def rows(self, selector):
        script = "rows => rows.map(row => [...row.cells].map(cell => cell.textContent))"
        return self[f"{selector} tbody tr"].evaluate_all(script)

    @property
    def view(self):
        return dict(parse_qsl(urlsplit(self.page.evaluate("location.href")).fragment))

    @property
    def texts(self):
        """The place of each text on the map."""
        return {text: (x, y) for text, x, y in self.page.evaluate("drawn.texts")}

    def colours(self, variant, samples):
        texts = self.texts
        places = [(texts[name][0], texts[label(variant)][1]) for name in samples]
        read = "(c, all) => all.map(at => [...c.getContext('2d').getImageData(...at, 1, 1).data])"
        return [int.from_bytes(pixel[:3]) for pixel in self["map"].evaluate(read, places)]


def label(variant):
    return "{contig}:{pos} {ref}>{alt}".format(**variant)


def shown_percent(text):
    return pytest.approx(float(text.partition("%")[0]) / 100, rel=0.006)


@pytest.fixture(scope="module")
def browser(program):
    with sync_playwright() as driver:
        # It may look no name up, and so reaches nothing but the server.
        rules = f"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE {HOST}"
        yield driver.chromium.launch(executable_path=program("chromium"), args=[rules])


@pytest.fixture(scope="module")
def proxy(cohort_server):
    with proxying(cohort_server) as running:
        yield running
    assert [each for each in running.targets if not each.startswith(f"{PREFIX}/")] == []


@pytest.fixture
def blank(browser):
    """Any test fails if its page throws, runs injected markup or breaks its security policy."""
    faults = []
    with browser.new_context(viewport={"width": 1400, "height": 1000}) as context:
        page = context.new_page()
        page.add_init_script(SPY)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: faults.append(dialog))
        page.on("console", lambda line: "Security Policy" in line.text and faults.append(line))
        yield Tab(page)
    assert faults == []


@pytest.fixture
def tab(blank, proxy):
    blank.open(proxy.url + PREFIX)
    return blank


def test_the_address_holds_the_view_and_never_the_token(tab, cohort, proxy):
    assert tab.page.url.rstrip("#") == f"{proxy.url}{PREFIX}/"
    tab.search("1:101-200", "east")
    variants = cohort.variants("chr1:101-200").to_pylist()
    first = f"{len(variants)} variants in chr1:101-200, in 3 samples."
    expect(tab["status"]).to_contain_text(first)
    tab["map"].focus()
    for key in "ArrowDown", "ArrowDown", "ArrowRight":
        tab.keys.press(key)
    tab.page.wait_for_url(lambda url: "0002" in url)
    wanted = {"q": "1:101-200", "samples": "population=east", "variant": spelling_of(variants[2])}
    assert tab.view == wanted | {"at": cohort.samples[1]}
    tab.page.reload()
    expect(tab["cell"]).to_contain_text(re.compile(f"0002 (is|has) .* at {label(variants[2])}"))
    tab.search("TP53")
    expect(tab["status"]).to_contain_text("in chr1:50-120")
    tab.page.go_back()
    expect(tab["status"]).to_contain_text(first)
    expect(tab["query"]).to_have_value("1:101-200")
    expect(tab["variant-name"]).to_have_text(label(variants[2]))


def test_moving_and_zooming(tab):
    tab.search("chr1:101-190")
    for button, region in [
        ("right", "chr1:146-235"),
        ("left", "chr1:101-190"),
        ("zoom-in", "chr1:131-160"),
        ("zoom-out", "chr1:101-190"),
        ("zoom-out", "chr1:11-280"),
        ("left", "chr1:1-270"),
    ]:
        tab.click(button)
        expect(tab["status"]).to_contain_text(region)
        assert tab.view["q"] == tab["query"].input_value() == region
    expect(tab["left"]).to_be_disabled()


@pytest.mark.parametrize("spelling", ["chr1:23:A:AG", "chr1:6:TGAC:T"])
def test_a_variant_has_one_answer_however_it_is_spelled(tab, cohort, spelling):
    """Files spell each in several ways. The deletion is not the first variant at its position."""
    [variant] = [row for row in cohort.variants("chr1").to_pylist() if spelling_of(row) == spelling]
    number, moved = variant["variant_id"], cohort.modified("chr1").to_pylist()
    old = {row["old_variant"] for row in moved if row["variant_id"] == number} - {None}
    assert len(old) > 1 and variant["hom_alt"]
    calls = cohort.carriers(number, zygosity=EVERY_KIND).to_pylist()
    carriers = cohort.carriers(number).to_pylist()
    record = "{contig}\t{pos}\t.\t{ref}\t{alt}\t9\tPASS\t.\tGT\t0/1\n".format(**variant)
    for text in min(old), f"rs{number}", record:
        tab.search(text)
        expect(tab["variant-name"]).to_have_text(label(variant))
        assert variant["af"] == shown_percent(tab["frequency"].inner_text())
        assert [row[:3:2] for row in tab.rows("carriers")] == [
            [call["sample"], call["gt"]] for call in carriers
        ]
    assert tab.view == {"q": spelling_of(variant)}
    assert tab.colours(variant, cohort.samples) == [COLOURS[call["zygosity"]] for call in calls]
    height = tab.texts[label(variant)][1]
    [share] = [t for t, _, y in tab.page.evaluate("drawn.texts") if y == height and "%" in t]
    assert variant["af"] == shown_percent(share)
    expect(tab["cell"]).to_contain_text(f"{carriers[0]['sample']} is")
    expect(tab["annotations"]).to_contain_text(f"known.NOTE@<b>{number}")
    for column in "population", "sex":
        tab["by"].select_option(column)
        tab.settle()
        groups = cohort.variants(by=column, where=f"variant_id={number}").to_pylist()
        assert [row[::3] for row in tab.rows("groups")] == [
            [row[column] or "(no value)", f"{row['ac']:g} / {row['an']}"] for row in groups
        ]
    saved = tab.table("save-carriers")
    assert [row["sample"].lstrip("'") for row in saved] == [call["sample"] for call in carriers]


def test_a_variant_of_other_samples_or_of_none_says_so(tab, cohort):
    name = cohort.samples[0]
    variant = cohort.variants("chr1", zygosity={name: "non_carrier"}, where="ac>0").to_pylist()[0]
    tab.search(spelling_of(variant), name)
    others = len(cohort.carriers(variant["variant_id"]))
    expect(tab["absent"]).to_contain_text(re.compile(f"only in other samples.* {others} carrier"))
    tab.click("carried")
    assert label(variant) not in tab.texts
    expect(tab["variant-name"]).to_have_text(label(variant))
    tab["absent a"].click()
    expect(tab["carriers tbody tr"]).to_have_count(others)

    tab.search(f"{spelling_of(variant)}GATTACA")
    expect(tab["status"]).to_contain_text("GATTACA has not been seen in this cohort.")
    expect(tab["map"]).to_be_visible()
    expect(tab["variant"]).to_be_hidden()
    tab.search("rs999999")
    expect(tab["status"]).to_have_text("rs999999 has not been seen in this cohort.")
    expect(tab["map"]).to_be_hidden()
    tab.search("TP53")
    tab.search("TP54")
    expect(tab["status.error"]).to_contain_text("did you mean 'TP53'")
    expect(tab["map"]).to_be_hidden()


def test_downloads(tab, cohort, cohort_server):
    names = cohort.samples[-3:]
    tab.search("TP53", ", ".join(names))
    rows, variants = tab.table("save-map"), cohort.variants("TP53", names)
    assert [int(row["variant_id"]) for row in rows] == variants["variant_id"].to_pylist()
    calls = cohort.carriers("TP53", names[1], zygosity=EVERY_KIND)
    assert [row["'=1+1"] for row in rows] == calls["zygosity"].to_pylist()
    assert feather.read_table(tab.download("save-arrow")) == (
        cohort.genotypes("TP53", names).to_arrow()
    )
    for form in "vcf", "json":
        wanted = cohort_server.ask("/api/genotypes", region="TP53", sample=names, format=form)[1]
        assert tab.download(f"save-{form}").read_bytes() == wanted


def test_the_samples_box_completes_names_and_groups(tab, cohort):
    tab["query"].fill("chr1:1-50")
    tab["samples"].press_sequentially("nor")
    expect(tab["suggestions li"]).to_have_text(["population=far north4 samples"])
    for key in "ArrowDown", "Enter":
        tab.keys.press(key)
    tab.keys.type(", wgs-0002")
    tab["suggestions li"].click()
    tab.search()
    expect(tab["samples"]).to_have_value("population=far north, LAB-2026-WGS-0002")
    assert [text for text in tab.texts if text in cohort.samples] == [
        *cohort.samples[3:7],
        cohort.samples[1],
    ]
    tab.search("ENSG2.7, X:1-20")
    expect(tab["status"]).to_contain_text("in chr1:50-120, chrX:1-20, in 5 samples")
    for text, told in ("all", "in 8 samples"), ("age>35", "in 2 samples"), ("age>99", "No sample"):
        tab.search(samples=text)
        expect(tab["status"]).to_contain_text(told)


def test_a_sample_s_page(tab, cohort):
    father, name = cohort.samples[:2]
    tab.search("chr1:1-200")
    x, y = tab.texts[name]
    tab["map"].click(position={"x": x, "y": y - 20})
    expect(tab["sample-name"]).to_have_text(name)
    tab.settle()
    carried = cohort.variants("chr1:1-200", zygosity={name: "carrier"}).to_pylist()
    assert [row[:2] for row in tab.rows("sample-variants")] == [
        [label(row), row[f"{name}_gt"]] for row in carried
    ]
    assert len(tab.table("save-sample")) == len(carried)
    expect(tab["sample-facts"]).to_contain_text("populationeast")
    tab.search("")
    stats = cohort.stats().to_pylist()[2]
    expect(tab["stats"]).to_contain_text(f"Variants{stats['variants']}SNPs{stats['snps']}")
    expect(tab["stats"]).to_contain_text(f"Mendel errors{stats['mendel_errors']}")
    tab["sample-facts a"].click()
    expect(tab["sample-name"]).to_have_text(father)
    text = tab["sample-variants a"].nth(3).inner_text()
    tab["sample-variants a"].nth(3).click()
    expect(tab["cell"]).to_contain_text(re.compile(f"{father} is h.* at {text}"))

    tab["tab-samples"].click()
    expect(tab["sample-table tbody td:first-child"]).to_have_text(cohort.samples)
    assert [row["age"] for row in tab.table("save-samples")] == [*map(str, range(30, 38))]
    tab["tab-genotypes"].click()
    tab.search(cohort.samples[4])
    expect(tab["sample-name"]).to_have_text(cohort.samples[4])


def test_a_sample_s_page_answers_for_a_sought_variant(tab, cohort):
    name = cohort.samples[1]
    tab.search(name)
    for zygosity, words in {"hom_ref": "is hom-ref", "no_call": "has no call"}.items():
        row = cohort.variants(zygosity={name: zygosity}).to_pylist()[0]
        tab.search(spelling_of(row))
        expect(tab["status"]).to_contain_text(f"{name} {words} at {label(row)}. {name} carries")
    tab.search("{contig}:{pos}:{ref}:{ref}ACGTTGCAAC".format(**row))
    expect(tab["status"]).to_contain_text("has not been seen in this cohort")


def test_a_token_as_people_paste_it(blank, proxy):
    tab, url = blank, proxy.url + PREFIX
    tab.page.goto(f"{url}/lunaris/lunaris.html#q=TP53")
    expect(tab["token"]).to_be_focused()
    for wrong in f"{TOKEN[:5]}\u201d{TOKEN[5:]}", f"\u201c{TOKEN}0\u201d":
        tab["token"].fill(wrong)
        tab.keys.press("Enter")
        expect(tab["summary"]).to_have_text("That token is not right.")
        tab.page.reload()
        expect(tab["summary"]).to_have_text("A token is needed.")
    for text in f"\u201c{TOKEN}\u201d ", f'"{TOKEN}"', f"{url}/?token={TOKEN}":
        tab.page.evaluate("sessionStorage.clear()")
        tab.page.reload()
        tab["token"].fill(text)
        tab.keys.press("Enter")
        expect(tab["status"]).to_contain_text("in chr1:50-120")
    tab.page.reload()
    expect(tab["status"]).to_contain_text("in chr1:50-120")
    assert tab.page.url == f"{url}/#q=TP53"


def test_an_edited_recipe_is_never_wiped(tab, cohort):
    tab["tab-recipes"].click()
    expect(tab["request"]).to_have_value(re.compile("StoreVariantsReader"))
    request = json.loads(tab["request"].input_value())
    request["regions"] = {"chr1": [{"begin": 1, "end": 999}]}
    request["recipe"]["out"]["tool"] = "JSONWriter"
    tab["request"].fill(edited := json.dumps(request))
    tab["example"].select_option("join")
    expect(tab["request"]).to_have_value(re.compile("JoinWithTable"))
    tab["request"].press("Control+Enter")
    expect(tab["response"]).to_contain_text("a made-up receptor")
    assert "a made-up receptor" in tab.download("save-result").read_text()
    tab["example"].select_option("frequencies")
    expect(tab["request"]).to_have_value(re.compile("TSVWriter"))
    tab["request"].fill("{")
    tab["request"].press("Control+Enter")
    expect(tab["recipe-status.error"]).to_be_visible()
    tab["example"].select_option("frequencies (edited)")
    expect(tab["request"]).to_have_value(edited)

    # As after a restart of the server.
    tab.page.evaluate("sessionStorage.setItem(`token ${location.pathname}`, 'old')")
    tab["request"].press("Control+Enter")
    expect(tab["token"]).to_be_focused()
    tab.keys.type(f"{TOKEN}\n")
    expect(tab["login"]).to_be_hidden()
    expect(tab["request"]).to_have_value(edited)
    tab.page.reload()
    expect(tab["request"]).to_have_value(edited)
    tab["request"].press("Control+Enter")
    wanted = cohort.variants("chr1")["het"].to_pylist()
    assert [int(row["het"]) for row in tab.table("save-result")] == wanted
    assert len(json.loads(tab.download("save-output").read_text())) == len(wanted)


def test_without_a_catalog(blank, bare_server):
    tab = blank
    tab.open(bare_server.url, "q=chr1:1-100")
    row = bare_server.json("/api/map", region="chr1:1-100")["rows"][0]
    expect(tab["variant-name"]).to_have_text(label(row))
    assert (
        len(tab.rows("carriers")) == len(tab.table("save-carriers")) == row["het"] + row["hom_alt"]
    )
    tab["carriers a"].first.click()
    own = tab["sample-variants a"].nth(1)
    text = own.inner_text()
    own.click()
    expect(tab["variant-name"]).to_have_text(text)
    tab.search(row["name"])
    expect(tab["status"]).to_contain_text("no catalog to look a variant up in")
    expect(tab["variant"]).to_be_hidden()


def test_without_a_store(blank, tmp_path):
    with serving(tmp_path, "--no-token") as server:
        blank.page.goto(f"{server.url}/#q=chr1")
        expect(blank["request"]).to_have_value(re.compile("JoinWithTable"))
        blank.keys.press("Control+Enter")
        expect(blank["response"]).to_contain_text("a made-up receptor")
        expect(blank["tabs"]).to_be_hidden()


def joint_store(folder, names, codes):
    """A SNP at each position of chr1. `codes` are its copies of ALT, sites by samples."""
    texts = np.array([b"\t0/0", b"\t0/1", b"\t1/1"])[codes].view(f"S{4 * len(names)}").ravel()
    lines = (b"chr1\t%d\t.\tA\tC\t.\t.\t.\tGT%s\n" % each for each in enumerate(texts.tolist(), 1))
    header = vcf_text({"chr1": len(codes)}, names, []).encode()
    (folder / "joint.vcf").write_bytes(header + b"".join(lines))
    genarray.add_files(store := folder / "store", folder / "joint.vcf")
    genarray.build_catalog(store, write_fasta(folder / "ref.fa", {"chr1": "A" * len(codes)}))
    return store


def test_five_thousand_samples(blank, tmp_path):
    tab, names = blank, [f"LAB-2026-WGS-{n:04}" for n in range(1, 5001)]
    codes = np.random.default_rng(1).integers(0, 3, (520, len(names)))
    with served(joint_store(tmp_path, names, codes), "--max-result", "8000000") as server:
        tab.open(server.url, "q=chr1")
        expect(tab["status"]).to_have_text("The first 500 variants in chr1, in 5,000 samples.")
        tab["map"].press("Control+End")
        texts, last = tab.texts, {"contig": "chr1", "pos": 500, "ref": "A", "alt": "C"}
        seen = [name for name in names if name in texts]
        assert seen == names[-len(seen) :] and 30 < len(seen) < 100
        assert tab.page.evaluate("drawn.rectangles") < 4000
        assert any(text.startswith("The drawing stops here, at chr1:500") for text in texts)
        assert tab.colours(last, seen[1:]) == [
            [*COLOURS.values()][code] for code in codes[499, 1 - len(seen) :]
        ]
        tab["map"].hover(position={"x": texts[names[-3]][0], "y": texts[label(last)][1]})
        expect(tab["tooltip"]).to_contain_text(re.compile(f"^{names[-3]}: h.*chr1:500 A>C", re.S))
        carriers = np.count_nonzero(codes[499])
        expect(tab["carriers-title"]).to_have_text(f"The first 200 of {carriers:,} carriers")
        assert len(tab.table("save-carriers")) == carriers
        saved = []
        tab.page.on("download", lambda download: saved.append(download))
        tab.click("save-map")  # the server breaks off halfway, at its limit
        expect(tab["saving .error"]).to_contain_text("Nothing was saved")
        assert saved == []
        tab.search(samples=" ".join(names[1:]))
        tab["cut a"].click()
        expect(tab["status"]).to_have_text("20 variants in chr1:501-520, in 4,999 samples.")
        tab.click("narrow")
        assert tab["extent"].bounding_box()["width"] < 3 * len(names)


def test_a_million_sites(blank, tmp_path):
    tab, codes = blank, np.random.default_rng(2).integers(1, 3, (10**6, 1))
    with served(joint_store(tmp_path, ["A"], codes)) as server:
        tab.open(server.url, "q=1:1-1,000,000")
        expect(tab["cut"]).to_contain_text("The drawing stops at chr1:2000.")
        _, *lines = tab.download("save-map").read_bytes().splitlines()
        assert [line.endswith(b"hom_alt") for line in lines] == (codes[:, 0] == 2).tolist()
        tab.click("right")
        expect(tab["status"]).to_have_text("2,000 variants in chr1:1001-3000, in 1 sample.")
