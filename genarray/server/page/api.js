// Asks the server. Paths are relative, so that a proxy may add a prefix.
import { storedToken } from "./token.js";

export class TokenError extends Error {}

// A list is a repeated parameter, and null leaves one out.
export const form = (parameters) =>
  new URLSearchParams(Object.entries(parameters).flatMap(([name, value]) => [value ?? []].flat().map((each) => [name, each])));

// With a `body` it is a POST, which has room for thousands of names and keeps them out of a proxy's log.
// `job` is what `task` gives, and collects the server's warnings.
export async function ask(path, body, job, token = storedToken()) {
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  const response = await fetch(path, { method: body === null ? "GET" : "POST", body, headers, signal: job?.signal }).catch(lost);
  if (response.status === 401) throw new TokenError(token ? "That token is not right." : "A token is needed.");
  if (!response.ok) {
    const text = await response.text();
    throw new Error(text.startsWith("ERROR: ") ? text.slice(7).trim() : `The server answered with status ${response.status}.`);
  }
  for (const warning of JSON.parse(response.headers.get("genarray-warnings") ?? "[]")) job?.warnings.add(warning);
  return response;
}

export async function askJson(path, parameters, job) {
  const answer = await (await ask(path, parameters && form(parameters), job)).json().catch(lost);
  job?.signal.throwIfAborted();
  return answer;
}

export function lost() {
  throw new Error("The connection to the server was lost before the answer was complete.");
}
