// The page of one sample: its row of the sample table, its quality measures and its variants.
import { link, view } from "./address.js";
import { askJson } from "./api.js";
import { $, definitions, element, table } from "./dom.js";
import { download } from "./download.js";
import { sampleCell } from "./sample_table.js";
import { searched } from "./search.js";
import { stop, task } from "./task.js";
import { counted, locus, number, percent, regionsLabel, unseenText, variantLabel } from "./words.js";
import { EVERY_ZYGOSITY, ZYGOSITIES, phraseOf, swatched, zygosityNamed } from "./zygosities.js";

const MOST_ROWS = 500, MOST_SOUGHT = 5, FLANK = 100;
const rounded = (value) => value.toFixed(2);
const MEASURES = {
  variants: ["Variants", number],
  snps: ["SNPs", number],
  insertions: ["Insertions", number],
  deletions: ["Deletions", number],
  het_hom: ["Het / hom-alt", rounded],
  ti_tv: ["Ti / Tv", rounded],
  call_rate: ["Call rate", percent],
  mean_depth: ["Mean depth", rounded],
  mendel_errors: ["Mendel errors", number],
  sex: ["Inferred sex", String],
  sex_check: ["Sex check", String],
};

export async function showSample(cohort, given, job) {
  const { sample, q } = view();
  stop("stats-status");
  const [found, [facts]] = await Promise.all([searched(given, q, "", job), askJson("api/sample_table", { sample }, job)]);
  if (!facts) throw new Error(`${sample} is not loaded yet.`);
  // Without any region, the routes would answer for everything.
  if (q && !found.regions.length) throw new Error("Nothing in this cohort matches that search.");
  const region = found.regions, place = q ? regionsLabel(region) : "the whole genome", isCatalogued = found.source === "catalog";
  const [route, asked] = isCatalogued ? ["api/variants", { region, carrier: sample }] : ["api/map", { region, sample, source: "sites", carried: "yes" }];
  const [answer, sought] = await Promise.all([askJson(route, { ...asked, limit: MOST_ROWS + 1 }, job), soughtText(found, sample, job)]);
  const rows = answer.rows ?? answer, listed = rows.slice(0, MOST_ROWS);

  $("sample-name").textContent = sample;
  const cells = Object.entries(facts).slice(1).map(([column, value]) => [column, sampleCell(cohort, column, value)]);
  $("sample-facts").replaceChildren(element("dl", {}, ...definitions(cells)));
  $("sample-variants-title").textContent = `Variants in ${place}`;
  $("sample-variants").replaceChildren(table(isCatalogued ? catalogColumns(sample, rows[0] ?? {}) : siteColumns(sample), listed));
  $("save-sample").onclick = () => download(route, { ...asked, format: "tsv" }, `${sample}_${q ? place : "variants"}`, "tsv");
  $("quality").hidden = !isCatalogued;
  $("stats-title").textContent = `Quality in ${place}`;
  $("stats").replaceChildren();
  // Mendel errors are counted only if the parents are read too.
  const family = [sample, facts.father, facts.mother].filter((name) => cohort.names.has(name) || name === sample);
  if (isCatalogued) task("stats-status", (own) => showStats(region, family, own));
  if (rows.length <= MOST_ROWS) return `${sought} ${sample} carries ${counted(rows.length, "variant")} in ${place}.`.trim();
  return `${sought} The list stops at ${locus(listed.at(-1))}, after ${counted(MOST_ROWS, "variant")}. Search for a region, or download them all.`.trim();
}

// The list also has the variants around a sought one, so alone it could be taken for a yes.
async function soughtText(found, sample, job) {
  const variant = found.variants.slice(0, MOST_SOUGHT).map((row) => row.variant_id);
  const calls = variant.length ? await askJson("api/carriers", { variant, sample, zygosity: EVERY_ZYGOSITY }, job) : [];
  const sentences = calls.map((call) => `${sample} ${phraseOf(zygosityNamed(call.zygosity))} at ${variantLabel(call)}.`);
  if (found.variants.length > MOST_SOUGHT) sentences.push(`Those are the first ${MOST_SOUGHT} of the ${number(found.variants.length)} sought variants.`);
  return [...sentences, unseenText(found)].join(" ").trim();
}

// By its id, the catalog's variant is found whatever its contig and alleles are called.
// A site's alleles depend on the samples, so without a catalog the link keeps to this one.
function variantLink(sample, row) {
  if (row.variant_id) return link(variantLabel(row), { q: `id ${row.variant_id}`, at: sample });
  const q = `${row.contig}:${Math.max(1, row.pos - FLANK)}-${row.pos + FLANK}`;
  return link(variantLabel(row), { q, samples: sample, variant: row.name });
}

const siteColumns = (sample) => ({
  Variant: (row) => variantLink(sample, row),
  Zygosity: (row) => swatched(ZYGOSITIES[row.zygosities]),
});

function catalogColumns(sample, first) {
  const own = (key) => (row) => row[`${sample}_${key}`];
  const annotations = Object.keys(first).filter((key) => key.includes(".") && !key.startsWith(`${sample}_`));
  return {
    Variant: (row) => variantLink(sample, row),
    GT: own("gt"),
    "REF reads": own("ref_depth"),
    "ALT reads": own("alt_depth"),
    GQ: own("gq"),
    "Cohort frequency": (row) => percent(row.af),
    ...Object.fromEntries(annotations.map((key) => [key, (row) => row[key]])),
  };
}

async function showStats(region, family, job) {
  const rows = await askJson("api/stats", { region, sample: family }, job);
  const stats = rows.find(({ sample, calls }) => sample === family[0] && calls === "all");
  const pairs = Object.entries(MEASURES).map(([key, [name, write]]) => [name, stats[key] === null ? "" : write(stats[key])]);
  $("stats").replaceChildren(element("dl", {}, ...definitions(pairs)));
}
