// Runs work whose progress, result or failure a status line tells.
import { TokenError } from "./api.js";
import { $, element } from "./dom.js";

const running = {};

export function tell(id, text, state = "", warnings = []) {
  $(id).replaceChildren(text, ...[...warnings].map((each) => element("span", { className: "warning" }, `Warning: ${each}`)));
  $(id).className = `status ${state}`;
}

export function stop(id) {
  running[id]?.abort();
  tell(id, "");
}

// A new task stops the one before it, here and on the server. `work` returns what the line is to say.
// The element `result` is dimmed meanwhile, and hidden after a failure, so no old answer passes for the new one.
export async function task(id, work, result) {
  running[id]?.abort();
  const job = { signal: (running[id] = new AbortController()).signal, warnings: new Set() };
  tell(id, "Loading…", "loading");
  result?.setAttribute("aria-busy", true);
  try {
    const text = await work(job);
    if (job.signal.aborted) return;
    tell(id, text ?? "", "", job.warnings);
  } catch (error) {
    if (job.signal.aborted) return;
    if (result) result.hidden = true;
    if (error instanceof TokenError) dispatchEvent(new Event("token-refused"));
    tell(id, error.message, "error");
  }
  result?.removeAttribute("aria-busy");
}

// Lets a held key pass over many rows before the server is asked about one.
export async function pause(job, milliseconds) {
  await new Promise((resolve) => setTimeout(resolve, milliseconds));
  job.signal.throwIfAborted();
}
