// The two boxes. The server reads their text, with the parsers of the command line.
import { go, view } from "./address.js";
import { askJson } from "./api.js";
import { $, onSubmit } from "./dom.js";
import { task } from "./task.js";

const MOST_LINES = 5;

// Its `chosen` are the parameters that choose the samples on the other routes.
export async function search(q, samples, job) {
  const found = await askJson("api/search", { q, samples }, job);
  const chosen = { sample: found.samples?.names, samples_where: found.samples?.where };
  return { ...found, chosen, isSubset: Boolean(chosen.sample || chosen.samples_where), warnings: new Set(job.warnings) };
}

// For a page that is being shown: the search of its view, unless the form has just made that.
export async function searched(found, q, samples, job) {
  found ??= await search(q, samples, job);
  if (found.sample) throw new Error(`${found.sample} is a sample, and not a region or a variant.`);
  for (const warning of found.warnings) job.warnings.add(warning);
  return found;
}

export function fillBoxes() {
  $("query").value = view().q ?? "";
  $("samples").value = view().samples ?? "";
  fitLines();
}

function fitLines() {
  $("query").rows = Math.min($("query").value.trimEnd().split("\n").length, MOST_LINES);
}

// The address gets the server's wording, so a pasted record's genotypes never enter the history.
async function submit(job) {
  const { page, sample, by, carried, narrow } = view(), typed = $("samples").value;
  const found = await search(page ? "" : $("query").value, sample ? "" : typed, job);
  if (found.sample) return go({ sample: found.sample });
  const q = page ? view().q : found.q, samples = sample ? view().samples : found.samples.text;
  go({ page, sample, q, samples, by, carried: found.isSubset && carried, narrow }, found);
}

onSubmit("search", () => task("status", submit, document.querySelector("main > [id$=-page]:not([hidden])")));
$("query").addEventListener("input", fitLines);
$("query").addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  $("search").requestSubmit();
});
