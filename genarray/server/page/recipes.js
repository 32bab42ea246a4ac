// The page of recipes. An edited example becomes a draft of its own, which nothing overwrites.
import { ask, lost } from "./api.js";
import { $, onSubmit } from "./dom.js";
import { save } from "./download.js";
import { stop, task } from "./task.js";

const MOST_TEXT = 200000;
const KEY = `recipes ${location.pathname}`;
const kept = JSON.parse(sessionStorage.getItem(KEY)) ?? { drafts: {}, chosen: null };
let examples = [];

export function offerExamples(cohort) {
  examples = [...(cohort.has_catalog ? ["frequencies", "carriers"] : []), "join", "filter"];
  choose(kept.chosen in kept.drafts || examples.includes(kept.chosen) ? kept.chosen : examples[0]);
}

function remember(chosen) {
  kept.chosen = chosen;
  $("example").replaceChildren(...[...examples, ...Object.keys(kept.drafts)].map((name) => new Option(name, name, false, name === chosen)));
  sessionStorage.setItem(KEY, JSON.stringify(kept));
}

function hideResult() {
  $("response").hidden = $("recipe-downloads").hidden = true;
}

function choose(name) {
  remember(name);
  hideResult();
  $("request").value = kept.drafts[name] ?? "";
  if (name in kept.drafts) return stop("recipe-status");
  task("recipe-status", async (job) => {
    const text = await (await ask(`lunaris/requests/${name}.json`, null, job)).text();
    if (kept.chosen === name) $("request").value = text; // or else the user has begun to type
    return "Edit the request, and run it.";
  });
}

function keepEdit() {
  let name = kept.chosen;
  if (!(name in kept.drafts)) {
    const earlier = Object.keys(kept.drafts).filter((each) => each.startsWith(`${name} (`)).length;
    name += earlier ? ` (edited ${earlier + 1})` : " (edited)";
  }
  kept.drafts[name] = $("request").value;
  remember(name);
}

async function run(job) {
  hideResult();
  const request = $("request").value, response = await ask("lunaris/query", request, job);
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let text = "", piece;
  while (text.length <= MOST_TEXT && !(piece = await reader.read().catch(lost)).done) text += piece.value;
  await reader.cancel();
  job.signal.throwIfAborted();
  $("response").textContent = text.slice(0, MOST_TEXT);
  $("response").hidden = $("recipe-downloads").hidden = false;
  const suffix = response.headers.get("content-type").includes("json") ? "json" : "txt";
  $("save-result").onclick = () => save("lunaris/query?format=tsv", request, "result", "tsv");
  $("save-output").onclick = () => save("lunaris/query", request, "result", suffix);
  if (text.length > MOST_TEXT) return "This is only the start of the result. A download has all of it.";
  return /^(\{\}|#.*)\n$/.test(text) ? "Done: no record matched." : "Done.";
}

onSubmit("recipe", () => task("recipe-status", run));
$("example").addEventListener("change", () => choose($("example").value));
$("request").addEventListener("input", keepEdit);
$("request").addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) $("recipe").requestSubmit();
});
