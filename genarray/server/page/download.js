// Saves a response as a file, and only if all of it has arrived.
import { ask, form } from "./api.js";
import { $, element } from "./dom.js";
import { stop, task } from "./task.js";

const SHOWN_FOR = 5000, KEPT_FOR = 60000; // milliseconds
let downloads = 0;

export const download = (path, parameters, stem, suffix) => save(path, form(parameters), stem, suffix);

// Each download has its own line, so that a second one does not stop the first.
export function save(path, body, stem, suffix) {
  const name = `${stem.replace(/[^\p{L}\p{N}.-]+/gu, "_").slice(0, 80)}.${suffix}`;
  const line = element("p", { id: `saving-${++downloads}`, title: "Click to dismiss" });
  line.addEventListener("click", () => {
    stop(line.id);
    line.remove();
  });
  $("saving").append(line);
  task(line.id, async (job) => {
    const blob = await whole(await ask(path, body, job), (size) => {
      line.textContent = `Fetching ${name}: ${(size / 1e6).toFixed(1)} MB`;
    });
    const link = element("a", { href: URL.createObjectURL(blob), download: name });
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), KEPT_FOR);
    if (!job.warnings.size) setTimeout(() => line.remove(), SHOWN_FOR);
    return `Saved ${name}.`;
  });
}

async function whole(response, onProgress) {
  const reader = response.body.getReader(), pieces = [];
  try {
    for (let size = 0, piece; !(piece = await reader.read()).done; ) {
      pieces.push(piece.value);
      onProgress((size += piece.value.length));
    }
  } catch {
    // The server says why before it drops the connection.
    const reason = /\nERROR: (.*)\n$/.exec(new TextDecoder().decode(pieces.at(-1)))?.[1];
    throw new Error(`Nothing was saved: ${reason ?? "the download broke off, or is larger than the server allows."}`);
  }
  return new Blob(pieces);
}
