// The view lives after the # of the address, which a browser sends to no server.
import { element } from "./dom.js";

const AMEND_DELAY = 150; // browsers ignore a page that rewrites its address at a held key's rate
let current, show, timer;

export const view = () => current;

export function addressOf(wanted) {
  const pairs = Object.entries(wanted).filter(([, value]) => value);
  return `#${new URLSearchParams(pairs)}`.replace(/%3A|%2C/g, decodeURIComponent);
}

export const link = (text, wanted) => element("a", { href: addressOf(wanted) }, text);
export const sampleLink = (name) => link(name, { sample: name, q: current.q, samples: current.samples });

export function followAddress(render) {
  show = render;
  const read = () => {
    clearTimeout(timer);
    timer = null;
    current = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
    show();
  };
  onpopstate = read;
  read();
}

// To a new view, which Back undoes. `found` is the view's search, if that has been made already.
export function go(wanted, found) {
  flush();
  current = wanted;
  if (addressOf(wanted) !== (location.hash || "#")) history.pushState(null, "", addressOf(wanted));
  show(found);
}

// For a change that is on the screen already, and too small to be a step of Back.
export function amend(changes) {
  current = { ...current, ...changes };
  clearTimeout(timer);
  timer = setTimeout(flush, AMEND_DELAY);
}

function flush() {
  if (timer) history.replaceState(null, "", addressOf(current));
  clearTimeout(timer);
  timer = null;
}

addEventListener("click", (event) => event.target.closest("a") && flush());
