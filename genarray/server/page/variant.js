// The panel of one variant: its counts, annotations, frequencies by group and carriers.
import { amend, link, sampleLink, view } from "./address.js";
import { askJson } from "./api.js";
import { $, definitions, element, table } from "./dom.js";
import { download } from "./download.js";
import { pause, stop, task } from "./task.js";
import { counted, locus, number, percent, shown, variantLabel } from "./words.js";
import { EVERY_ZYGOSITY, ZYGOSITIES, swatched, zygosityNamed } from "./zygosities.js";

const MOST_CARRIERS = 200, DELAY = 120;

export function hideVariant() {
  stop("variant-status");
  $("variant").hidden = true;
}

// `onCalls` gets every chosen sample's call.
export function showVariant(cohort, found, variant, onCalls) {
  const isCatalogued = found.source === "catalog";
  const asked = { ...found.chosen, ...(isCatalogued ? { variant: variant.variant_id } : { region: locus(variant), name: variant.name }) };
  const route = isCatalogued ? "api/carriers" : "api/site_carriers";
  const by = isCatalogued && [view().by, ...cohort.groupings].find((each) => cohort.groupings.includes(each));
  // The last variant's facts keep their room, but must not be read under this one's name.
  $("variant-facts").style.visibility = "hidden";
  $("variant").hidden = false;
  $("variant-name").textContent = variantLabel(variant);
  $("variant-name").title = variant.name;
  $("by").replaceChildren(...cohort.groupings.map((column) => new Option(column, column, false, column === by)));
  $("by").onchange = () => {
    amend({ by: $("by").value });
    task("variant-status", async (job) => showGroups(await askJson("api/variants", { ...asked, by: view().by }, job)), $("groups"));
  };
  $("save-carriers").onclick = () => download(route, { ...asked, format: "tsv" }, `${variant.name}_carriers`, "tsv");

  task("variant-status", async (job) => {
    await pause(job, DELAY);
    const [calls, [facts], groups] = await Promise.all([
      askJson(route, { ...asked, zygosity: EVERY_ZYGOSITY }, job),
      isCatalogued ? askJson("api/variants", asked, job) : [variant],
      by && askJson("api/variants", { ...asked, by }, job),
    ]);
    const carriers = calls.filter((call) => zygosityNamed(call.zygosity).carries);
    const others = !carriers.length && found.isSubset && isCatalogued ? await askJson(route, { variant: variant.variant_id }, job) : [];
    showCounts(facts);
    showAbsence(variant, found.isSubset && isCatalogued, carriers, others);
    $("grouping").hidden = !groups;
    if (groups) showGroups(groups);
    showCarriers(carriers);
    $("variant-facts").hidden = false;
    $("variant-facts").style.visibility = "";
    onCalls(calls);
  });
}

function showCounts(facts) {
  $("frequency").replaceChildren(element("strong", {}, percent(facts.af)), ` ${number(facts.ac)} of ${counted(facts.an, "called allele")}`);
  const kinds = Object.values(ZYGOSITIES).filter(({ key }) => facts[key]);
  $("counts").replaceChildren(...kinds.map((kind) => element("li", {}, swatched(kind, number(facts[kind.key])))));
  // An annotation's column is named SOURCE.COLUMN.
  const annotations = Object.entries(facts).filter(([key]) => key.includes("."));
  const own = [["Hardy-Weinberg p", facts.hwe?.toPrecision(2)], ["Variant id", facts.variant_id]];
  const pairs = definitions([...annotations, ...own]);
  $("annotations").replaceChildren(...(pairs.length ? [element("h3", {}, "Annotations"), element("dl", {}, ...pairs)] : []));
}

function showAbsence(variant, isSubset, carriers, others) {
  $("absent").hidden = carriers.length > 0;
  if (!others.length) return $("absent").replaceChildren(isSubset ? "No sample of the whole cohort carries this variant." : "None of these samples carries this variant.");
  const everyone = link("Show all samples", { q: view().q, variant: variant.name });
  $("absent").replaceChildren(`Seen only in other samples: the rest of the cohort has ${counted(others.length, "carrier")}. `, everyone);
}

function showGroups(rows) {
  // The group's column follows ALT, and is renamed if a variant has a column of that name.
  const columns = Object.keys(rows[0]), column = columns[columns.indexOf("alt") + 1];
  const highest = Math.max(...rows.map(({ af }) => af));
  const bar = ({ af }) => {
    const made = element("span", { className: "share" });
    made.style.width = `${(100 * af) / highest || 0}%`;
    return made;
  };
  $("groups").hidden = false;
  $("groups").replaceChildren(table({
    Group: (row) => shown(row[column]) || "(no value)",
    "": bar,
    Frequency: (row) => percent(row.af),
    Alleles: (row) => `${number(row.ac)} / ${number(row.an)}`,
  }, rows));
}

function showCarriers(carriers) {
  $("carrying").hidden = !carriers.length;
  $("carriers-title").textContent = (carriers.length > MOST_CARRIERS ? `The first ${MOST_CARRIERS} of ` : "") + counted(carriers.length, "carrier");
  $("carriers").replaceChildren(table({
    Sample: (call) => sampleLink(call.sample),
    Zygosity: (call) => swatched(zygosityNamed(call.zygosity)),
    GT: (call) => call.gt,
    "REF, ALT reads": (call) => (call.alt_depth ?? call.ref_depth) == null ? "" : [call.ref_depth, call.alt_depth],
    GQ: (call) => call.gq,
    Filter: (call) => call.filter,
    "Spelled as": (call) => call.old_variant,
  }, carriers.slice(0, MOST_CARRIERS)));
}
