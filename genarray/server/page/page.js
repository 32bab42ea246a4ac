// Whatever comes from the server is shown through textContent or the canvas, never as markup.
const $ = (id) => document.getElementById(id);
const COLOURS = { "hom-ref": "#e4ebf3", het: "#69a7dc", "hom-alt": "#17324f", "in a deletion": "#b9a6d3", "no call": "#f3d9a4" };
const MOST_SITES = 500, MOST_CELLS = 250000, MOST_SAMPLES = 2000, MOST_TEXT = 200000, MOST_CARRIERS = 200;
const ROW = 14, FLANK = 100, FONT = "11px system-ui, sans-serif";
const running = {};
let left, info, slice, shown, layout, cursor = [0, 0];

function element(name, text = "", ...children) {
  const made = document.createElement(name);
  made.append(text, ...children);
  return made;
}

function tell(id, text, state = "") {
  $(id).textContent = text;
  $(id).className = `status ${state}`;
}

const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const percent = (share) => (share === null || Number.isNaN(share) ? "–" : `${+(100 * share).toPrecision(3)}%`);
const warnings = (response) => JSON.parse(response.headers.get("genarray-warnings") ?? "[]").map((each) => ` Warning: ${each}`).join("");

async function ask(path, options = {}) {
  const token = sessionStorage.getItem("token");
  const response = await fetch(path, { ...options, headers: token ? { Authorization: `Bearer ${token}` } : {} });
  if (response.status === 401) {
    $("login").hidden = false;
    $("token").focus();
    throw new Error(token ? "That token is not right." : "A token is needed.");
  }
  if (!response.ok) throw new Error((await response.text()).replace(/^ERROR: /, "").trim());
  return response;
}

// A new task stops the one before it, here and on the server.
async function task(status, work) {
  running[status]?.abort();
  const { signal } = (running[status] = new AbortController());
  tell(status, "Loading…", "loading");
  try {
    tell(status, await work(signal));
  } catch (error) {
    if (!signal.aborted) tell(status, error instanceof TypeError ? "The connection to the server was lost, so there is no answer." : error.message, "error");
  }
}

function kindOf(site, gt) {
  if (!gt || gt.every((allele) => allele < 0)) return "no call";
  if (gt.every((allele) => allele <= 0)) return gt.includes(-1) ? "no call" : "hom-ref";
  if (gt.every((allele) => allele <= 0 || site.alt[allele - 1] === "*")) return "in a deletion";
  return gt.every((allele) => allele === gt[0]) ? "hom-alt" : "het";
}

const siteName = (site) => `${site.contig}:${site.pos} ${site.ref}>${site.alt.join(",") || "."}`;
const frequency = (site) => site.ac.reduce((sum, count, n) => sum + (site.alt[n] === "*" ? 0 : count), 0) / site.an;
const cut = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);

function draw() {
  const { samples, sites } = slice, count = Math.min(samples.length, MOST_SAMPLES), canvas = $("map");
  left = $("frame").clientWidth < 600 ? 210 : 300;
  const width = Math.max(count <= 40 ? 12 : 2, Math.min(28, Math.floor(($("frame").clientWidth - left - 20) / count)));
  const top = width >= 11 ? 84 : 22, scale = count > 500 ? 1 : Math.min(devicePixelRatio, 2);
  const size = [left + width * count + 2, top + ROW * sites.length + 2];
  layout = { width, top, count };
  [canvas.width, canvas.height] = size.map((each) => each * scale);
  canvas.style.width = `${size[0]}px`;
  const pen = canvas.getContext("2d");
  pen.scale(scale, scale);
  pen.font = FONT;
  pen.fillStyle = "#4b5868";
  pen.fillText("Site", 6, top - 7);
  pen.fillText("ALT frequency", left - 104, top - 7);
  if (width < 11) pen.fillText(`${counted(count, "sample")} →`, left, top - 7);
  for (let column = 0; width >= 11 && column < count; column++) {
    pen.save();
    pen.translate(left + (column + 0.5) * width + 3, top - 4);
    pen.rotate(-Math.PI / 2);
    pen.fillText(cut(samples[column], 12), 0, 0);
    pen.restore();
  }
  sites.forEach((site, row) => {
    const y = top + row * ROW;
    pen.fillStyle = "#bcd6ee";
    pen.fillRect(left - 104, y + 1, 96 * (frequency(site) || 0), ROW - 2);
    pen.fillStyle = "#1d2733";
    pen.fillText(cut(siteName(site), 30), 6, y + 11, left - 116);
    pen.fillText(percent(frequency(site)), left - 101, y + 11);
    for (let column = 0; column < count; column++) {
      pen.fillStyle = COLOURS[kindOf(site, site.gt[column])];
      pen.fillRect(left + column * width, y, width - (width > 4), ROW - 1);
    }
  });
  pen.strokeStyle = "#c2410c";
  pen.lineWidth = 2;
  pen.strokeRect(left + cursor[1] * width - 0.5, top + cursor[0] * ROW - 0.5, width, ROW);
}

function select(row, column) {
  const within = (value, count) => Math.max(0, Math.min(count - 1, value));
  cursor = [within(row, slice.sites.length), within(column, Math.min(slice.samples.length, MOST_SAMPLES))];
  draw();
  const site = slice.sites[cursor[0]], gt = site.gt[cursor[1]], alleles = [site.ref, ...site.alt];
  const call = gt ? gt.map((allele) => alleles[allele] ?? ".").join(site.phased[cursor[1]] ? "|" : "/") : "./.";
  $("cell").textContent = `${siteName(site)} in ${slice.samples[cursor[1]]}: ${call}, ${kindOf(site, gt)}`;
  const names = slice.samples.filter((_, n) => site.gt[n]?.some((allele) => allele > 0 && alleles[allele] !== "*"));
  const shares = site.alt.map((alt, n) => `${alt} ${percent(site.ac[n] / site.an)}`).join(", ");
  const listed = names.slice(0, MOST_CARRIERS).join(", ") + (names.length > MOST_CARRIERS ? ", …" : "");
  $("carriers").textContent = `${shares} of ${counted(site.an, "called allele")}. ${counted(names.length, "carrier")}${names.length ? `: ${listed}` : ""}`;
  const frame = $("frame"), x = left + cursor[1] * layout.width, y = layout.top + cursor[0] * ROW;
  frame.scrollTop = Math.max(Math.min(frame.scrollTop, y - layout.top), y + 2 * ROW - frame.clientHeight);
  frame.scrollLeft = Math.max(Math.min(frame.scrollLeft, x - left), x + 2 * layout.width - frame.clientWidth);
}

function showVariant(variant, carriers) {
  const columns = { sample: "Sample", zygosity: "Zygosity", gt: "GT", ref_depth: "REF reads", alt_depth: "ALT reads", gq: "GQ", filter: "Filter", old_variant: "Spelled as" };
  const row = (name, cells) => element("tr", ...cells.map((cell) => element(name, String(cell ?? ""))));
  const own = carriers.filter((each) => each.variant_id === variant.variant_id);
  const notes = Object.entries(variant).filter(([key, value]) => key.includes(".") && value !== null).map(([key, value]) => ` · ${key} ${value}`);
  const table = element("div", element("table", row("th", Object.values(columns)), ...own.slice(0, MOST_CARRIERS).map((each) => row("td", Object.keys(columns).map((key) => each[key])))));
  Object.assign(table, { className: "scrolls", tabIndex: 0, hidden: !own.length });
  const more = own.length > MOST_CARRIERS ? ` · the first ${MOST_CARRIERS} carriers are listed` : "";
  $("variant").append(
    element("h3", `${variant.contig}:${variant.pos} ${variant.ref}>${variant.alt}`),
    element("p", `Frequency ${percent(variant.af)} · ${variant.het} het · ${variant.hom_alt} hom-alt · ${variant.hom_ref} hom-ref · ${variant.other_alt} other ALT · ${variant.no_call} not called${notes.join("")}${more}`),
    table,
  );
}

async function search(signal) {
  $("slice").hidden = $("variant").hidden = true;
  const names = $("samples").value.split(",").map((name) => name.trim()).filter(Boolean);
  const chosen = names.map((name) => ["sample", name]);
  let region = $("query").value.trim(), pos, notes = "";
  const isVariant = /^rs\d+$|[-:_\s][\d,]+[-:_\s]*[A-Za-z]+[-:_/>\s]+[A-Za-z<*]/.test(region) && !info.contigs.some(({ name }) => name === region || region.startsWith(`${name}:`) && /^[\d,-]+$/.test(region.slice(name.length + 1)));
  if (isVariant) {
    const query = new URLSearchParams([["variant", region], ...chosen]);
    const responses = await Promise.all(["variants", "carriers"].map((route) => ask(`/api/${route}?${query}`, { signal })));
    const [variants, carriers] = await Promise.all(responses.map((each) => each.json()));
    notes = warnings(responses[0]);
    if (!variants.length) return `${region} has not been seen in this cohort.${notes}`;
    $("variant").replaceChildren();
    variants.forEach((variant) => showVariant(variant, carriers));
    $("variant").hidden = false;
    const bare = (name) => name.replace(/^chr/i, ""), wanted = variants[0].contig;
    const contig = info.contigs.find(({ name }) => name === wanted) ?? info.contigs.find(({ name }) => bare(name) === bare(wanted));
    if (!contig) return notes;
    pos = variants[0].pos;
    region = `${contig.name}:${Math.max(1, pos - FLANK)}-${pos + FLANK}`;
  }
  shown = new URLSearchParams([["region", region], ...chosen]);
  const limit = Math.max(1, Math.min(MOST_SITES, Math.floor(MOST_CELLS / (names.length || info.samples || 1))));
  const response = await ask(`/api/genotypes?${shown}&limit=${limit}`, { signal });
  slice = await response.json();
  notes += warnings(response);
  if (!slice.sites.length) return `These samples have no variant that their files place in ${region}.${notes}`;
  $("slice").hidden = false;
  select(slice.sites.findIndex((site) => site.pos >= pos), 0);
  const part = slice.is_cut || slice.samples.length > MOST_SAMPLES ? " There is more than is drawn; a download has it all." : "";
  return `${counted(slice.sites.length, "site")} and ${counted(slice.samples.length, "sample")} in ${region}.${part}${notes}`;
}

async function download(format, signal) {
  const link = element("a");
  link.href = URL.createObjectURL(await (await ask(`/api/genotypes?${shown}&format=${format}`, { signal })).blob());
  link.download = `${shown.get("region").replace(/\W+/g, "_")}.${format}`;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60000);
  return `Saved ${link.download}.`;
}

async function runRecipe(signal) {
  $("response").hidden = true;
  const response = await ask("/lunaris/query", { method: "POST", body: $("request").value, signal });
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let text = "", piece;
  while (text.length <= MOST_TEXT && !(piece = await reader.read()).done) text += piece.value;
  await reader.cancel();
  $("response").textContent = text.slice(0, MOST_TEXT);
  $("response").hidden = false;
  const isEmpty = /^(\{\}|#.*)\n$/.test(text);
  const state = text.length > MOST_TEXT ? "This is only the start of the response, and the rest was not run." : isEmpty ? "Done: no record matched." : "Done.";
  return state + warnings(response);
}

async function loadExample(signal) {
  $("request").value = await (await ask(`/lunaris/requests/${$("example").value}.json`, { signal })).text();
  $("response").hidden = true;
  return "Edit the request, and run it.";
}

async function connect() {
  try {
    info = await (await ask("/api/info")).json();
  } catch (error) {
    $("summary").textContent = error.message;
    return;
  }
  $("summary").textContent = info.store ? `${info.store}: ${counted(info.samples, "sample")}` : "Recipes only: this server has no store.";
  $("login").hidden = true;
  $("browse").hidden = !info.store;
  $("recipes").hidden = false;
  const [contig, first] = info.first_position ?? ["chr1", 1];
  $("query").placeholder = `${contig}:${first}-${first + 5000}`;
  tell("browse-status", `Type a region such as ${$("query").placeholder}${info.has_catalog ? ", a gene, an rsID, or a variant as CHROM:POS:REF:ALT" : ""}.`);
  $("example").replaceChildren(...[...(info.has_catalog ? ["frequencies", "carriers"] : []), "join", "filter"].map((name) => element("option", name)));
  (info.store ? $("query") : $("request")).focus();
  task("recipe-status", loadExample);
}

function onSubmit(id, action) {
  $(id).addEventListener("submit", (event) => {
    event.preventDefault();
    action();
  });
}

onSubmit("login", () => {
  sessionStorage.setItem("token", $("token").value.trim());
  connect();
});
onSubmit("search", () => task("browse-status", search));
onSubmit("recipe", () => task("recipe-status", runRecipe));
$("example").addEventListener("change", () => task("recipe-status", loadExample));
$("request").addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) $("recipe").requestSubmit();
});
$("map").addEventListener("click", (event) => select(Math.floor((event.offsetY - layout.top) / ROW), Math.floor((event.offsetX - left) / layout.width)));
$("map").addEventListener("keydown", (event) => {
  const move = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1], PageUp: [-20, 0], PageDown: [20, 0], Home: [0, -1e9], End: [0, 1e9] }[event.key];
  if (!move) return;
  event.preventDefault();
  select(cursor[0] + move[0], cursor[1] + move[1]);
});
addEventListener("resize", () => $("slice").hidden || draw());
for (const button of document.querySelectorAll("[data-format]")) {
  button.addEventListener("click", () => task("browse-status", (signal) => download(button.dataset.format, signal)));
}
for (const [name, colour] of Object.entries(COLOURS)) {
  const swatch = element("i");
  swatch.style.background = colour;
  $("legend").append(element("li", swatch, name));
}
// The server's link carries the token, which must not stay in the address or the history.
const address = new URL(location);
if (address.searchParams.has("token")) {
  sessionStorage.setItem("token", address.searchParams.get("token"));
  address.searchParams.delete("token");
  history.replaceState(null, "", address);
}
connect();
