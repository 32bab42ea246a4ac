// The page of a search: the map, and beside it the chosen variant.
import { amend, go, link, sampleLink, view } from "./address.js";
import { askJson } from "./api.js";
import { $, element } from "./dom.js";
import { download } from "./download.js";
import { isCrowded, nextCarrier, setNarrow, showMap } from "./map.js";
import { offerMoves } from "./moves.js";
import { drawRuler } from "./ruler.js";
import { searched } from "./search.js";
import { hideVariant, showVariant } from "./variant.js";
import { counted, locus, regionsLabel, shown, unseenText, variantLabel } from "./words.js";
import { ZYGOSITIES, phraseOf, swatched } from "./zygosities.js";

const MOST_CELLS = 2500000, MOST_ROWS = 2000, LEAST_ROWS = 50;

export async function showGenotypes(cohort, given, job) {
  const { q, samples, carried } = view();
  const found = await searched(given, q, samples, job);
  const asked = { region: found.regions, ...found.chosen, source: found.source, carried: carried && "yes" || null };
  const limit = Math.max(LEAST_ROWS, Math.min(MOST_ROWS, Math.floor(MOST_CELLS / (found.chosen.sample?.length ?? cohort.samples))));
  const map = found.regions.length ? await askJson("api/map", { ...asked, limit }, job) : null;
  $("genotypes-page").hidden = false; // a hidden map could not be measured
  $("welcome").hidden = Boolean(q);
  $("answer").hidden = !map?.samples.length;
  if (!q) return "";
  if (!map) return unseenText(found) || "Nothing can be in that region.";
  if (!map.samples.length) return "No sample is chosen.";
  offerDownloads(found, asked);
  showAnswer(cohort, found, map);
  return `${unseenText(found)} ${summary(found, map)}`.trim();
}

function summary({ regions, source }, { rows, samples, rest }) {
  const place = regionsLabel(regions), spelled = source === "sites" ? ", as their files spell them" : "";
  if (!rows.length) return `These samples have no variant in ${place}.`;
  return `${rest.length ? "The first " : ""}${counted(rows.length, "variant")} in ${place}, in ${counted(samples.length, "sample")}${spelled}.`;
}

// The variant of the address, or else the one that was sought. Only a search for a region starts at its first row.
function firstChoice(found, map) {
  const named = (name) => map.rows.find((row) => row.name === name) ?? found.variants.find((row) => row.name === name);
  return named(view().variant) ?? named(found.variants[0]?.name) ?? (found.has_variants ? null : map.rows[0]);
}

function showAnswer(cohort, found, map) {
  let variant = firstChoice(found, map), calls = new Map();
  let isPicked = Boolean(variant) && (variant.name === view().variant || found.has_variants);
  const row = map.rows.indexOf(variant), named = map.samples.indexOf(view().at);
  let cursor = { row, column: Math.max(0, named < 0 && isPicked && row >= 0 ? nextCarrier(variant, -1, 1) : named) };

  const describe = () => {
    if (found.window) drawRuler(found.window, map, variant);
    calls = new Map();
    if (!variant) return hideVariant();
    showVariant(cohort, found, variant, (own) => {
      calls = new Map(own.map((call) => [call.sample, call]));
      describeCell(map, cursor, calls);
    });
  };
  const onMove = (moved) => {
    [cursor, isPicked] = [moved, true];
    amend({ variant: map.rows[moved.row].name, at: map.samples[moved.column] });
    if (variant !== map.rows[moved.row]) {
      variant = map.rows[moved.row];
      describe();
    }
    describeCell(map, cursor, calls);
  };
  const onOpen = (sample) => go({ sample, q: view().q, samples: view().samples });

  $("moves").parentElement.hidden = !found.window;
  if (found.window) offerMoves(found.window, map, () => (isPicked ? variant : null));
  describe();
  describeCell(map, cursor, calls);
  $("frame").hidden = !map.rows.length;
  const marked = new Set(found.variants.map(({ name }) => name));
  if (map.rows.length) showMap(map, cursor, { isNarrow: Boolean(view().narrow), marked, onMove, onOpen });
  showSurroundings(found, map);
}

function describeCell(map, { row, column }, calls) {
  if (row < 0) return $("cell").replaceChildren();
  const variant = map.rows[row], sample = map.samples[column], call = calls.get(sample) ?? {};
  const details = Object.entries({ GT: call.gt, DP: call.dp, GQ: call.gq }).filter(([, value]) => shown(value));
  $("cell").replaceChildren(
    sampleLink(sample),
    ` ${phraseOf(ZYGOSITIES[variant.zygosities[column]])} at ${variantLabel(variant)}`,
    element("small", {}, details.map(([name, value]) => ` · ${name} ${shown(value)}`).join("")),
  );
}

function showSurroundings(found, { rows, rest }) {
  const kinds = Object.entries(ZYGOSITIES).filter(([letter]) => rows.some((row) => row.zygosities.includes(letter)));
  $("legend").replaceChildren(...kinds.map(([, kind]) => element("li", {}, swatched(kind))));
  $("cut").hidden = !rest.length;
  if (rest.length) {
    const onward = link("Continue from there", { ...view(), q: rest.join(", "), variant: null });
    $("cut").replaceChildren(`The drawing stops at ${locus(rows.at(-1))}. `, onward, ", or download the whole map.");
  }
  $("carried").checked = Boolean(view().carried);
  $("carried-label").hidden = !found.isSubset && !view().carried;
  $("narrow").checked = Boolean(view().narrow);
  $("narrow-label").hidden = !rows.length || !isCrowded();
}

function offerDownloads(found, asked) {
  const stem = regionsLabel(found.regions);
  // Without any region, the route would give everything.
  const stored = { region: found.stored_regions.length ? found.stored_regions : "", ...found.chosen };
  $("save-map").onclick = () => download("api/map", { ...asked, format: "tsv" }, stem, "tsv");
  for (const [suffix, format] of Object.entries({ vcf: "vcf", json: "json", arrow: "feather" })) {
    $(`save-${suffix}`).onclick = () => download("api/genotypes", { ...stored, format }, stem, suffix);
  }
}

$("carried").addEventListener("change", () => go({ ...view(), carried: $("carried").checked && "yes" }));
$("narrow").addEventListener("change", () => {
  amend({ narrow: $("narrow").checked && "yes" });
  setNarrow($("narrow").checked);
});
