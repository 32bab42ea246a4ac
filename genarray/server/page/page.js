// Connects to the server, and shows the page that the address names.
import { addressOf, followAddress, view } from "./address.js";
import { TokenError, ask, askJson } from "./api.js";
import { completeFrom } from "./completion.js";
import { $, onSubmit } from "./dom.js";
import { showGenotypes } from "./genotypes.js";
import { offerExamples } from "./recipes.js";
import { showSample } from "./sample.js";
import { showSampleTable } from "./sample_table.js";
import { fillBoxes } from "./search.js";
import { stop, task } from "./task.js";
import { storeToken, storedToken, takeTokenFromAddress, tokensIn } from "./token.js";
import { writeWelcome } from "./welcome.js";
import { counted } from "./words.js";

const PAGES = { genotypes: showGenotypes, samples: showSampleTable, sample: showSample, recipes: null };
let cohort, lastPage;

function pageName() {
  if (!cohort.store) return "recipes";
  return view().sample ? "sample" : ["samples", "recipes"].find((name) => name === view().page) ?? "genotypes";
}

function render(found) {
  const name = pageName(), page = $(`${name}-page`), { q, samples, sample } = view();
  for (const id of ["status", "variant-status", "stats-status"]) stop(id);
  for (const each of Object.keys(PAGES)) $(`${each}-page`).hidden = each !== name || (name !== lastPage && name !== "recipes");
  lastPage = name;
  for (const each of ["genotypes", "samples", "recipes"]) {
    $(`tab-${each}`).href = addressOf({ page: each !== "genotypes" && each, q, samples });
    $(`tab-${each}`).ariaCurrent = each.startsWith(name) ? "page" : null;
  }
  document.title = [{ genotypes: q, sample }[name], cohort.store, "genarray"].filter(Boolean).join(" · ");
  $("searching").hidden = name === "recipes";
  $("query-label").hidden = name === "samples";
  $("samples-label").hidden = name === "sample";
  if (name === "recipes") return;
  fillBoxes();
  task("status", async (job) => {
    const text = await PAGES[name](cohort, found, job);
    page.hidden = false;
    return text;
  }, page);
}

// Only a token that the server takes is kept.
async function signIn(text) {
  const tokens = text === null ? [storedToken()] : tokensIn(text);
  for (const token of tokens) {
    try {
      const info = await (await ask("api/info", null, null, token)).json();
      storeToken(token);
      return info;
    } catch (error) {
      if (!(error instanceof TokenError) || token === tokens.at(-1)) throw error;
    }
  }
  throw new TokenError("That token is not right.");
}

function askForToken(message) {
  $("summary").textContent = message;
  $("login").hidden = false;
  $("token").select();
  $("token").focus();
}

async function connect(text) {
  try {
    const info = await signIn(text);
    const [samples, groups] = info.store ? await Promise.all([askJson("api/samples", null), askJson("api/groups", null)]) : [[], []];
    // The user's own columns, such as a population, come after the pedigree's in the table, and first here.
    const columns = [...new Set(groups.map(({ column }) => column))], isPedigree = (each) => ["family", "sex", "phenotype"].includes(each);
    const groupings = [...columns.filter((each) => !isPedigree(each)), ...columns.filter(isPedigree).reverse()];
    groups.sort((one, other) => groupings.indexOf(one.column) - groupings.indexOf(other.column));
    cohort = { ...info, groups, groupings, names: new Set(samples.map(({ name }) => name)) };
    completeFrom(samples, groups);
  } catch (error) {
    if (error instanceof TokenError) return askForToken(error.message);
    $("summary").textContent = error.message;
    return;
  }
  $("summary").textContent = cohort.store ? `${cohort.store}: ${counted(cohort.samples, "sample")}` : "Recipes only: this server has no store.";
  $("login").hidden = true;
  $("token").value = "";
  $("tabs").hidden = !cohort.store;
  if (cohort.store) writeWelcome(cohort);
  offerExamples(cohort);
  followAddress(render);
  $(pageName() === "recipes" ? "request" : "query").focus();
}

onSubmit("login", () => connect($("token").value));
addEventListener("token-refused", () => askForToken("The server has a new token."));
connect(takeTokenFromAddress());
