// Completes the name or the group that is being typed in the samples box.
import { $, element } from "./dom.js";
import { counted } from "./words.js";

const MOST_SUGGESTIONS = 10;
const box = $("samples"), list = $("suggestions");
let known = [], suggested = [], active = -1;

export function completeFrom(samples, groups) {
  const entry = (text, note = "") => ({ text, note, lower: text.toLowerCase() });
  known = [
    entry("all", counted(samples.length, "sample")),
    ...groups.map(({ label, size }) => entry(label, counted(size, "sample"))),
    ...samples.map(({ name }) => entry(name)),
  ];
}

// What stands before the last item, and that item.
const parts = () => /^(\^?(?:.*,)?\s*)(.*)$/.exec(box.value).slice(1);

function suggest() {
  const [before, typed] = parts(), lower = typed.trim().toLowerCase();
  const matches = known.slice(before ? 1 : 0).filter((each) => each.lower.includes(lower));
  // A group is also found by the start of its value.
  const starts = (each) => each.lower.startsWith(lower) || each.lower.includes(`=${lower}`);
  offer([...matches.filter(starts), ...matches.filter((each) => !starts(each))].slice(0, MOST_SUGGESTIONS));
}

function offer(entries) {
  suggested = entries;
  list.replaceChildren(...entries.map(({ text, note }, n) => {
    const option = element("li", { id: `suggestion-${n}`, onclick: () => accept(n) }, element("span", {}, text), element("small", {}, note));
    option.setAttribute("role", "option");
    return option;
  }));
  list.hidden = !entries.length;
  box.setAttribute("aria-expanded", !list.hidden);
  activate(-1);
}

function activate(place) {
  active = place;
  [...list.children].forEach((option, n) => option.setAttribute("aria-selected", n === place));
  box.setAttribute("aria-activedescendant", list.children[place]?.id ?? "");
}

function accept(place) {
  box.value = parts()[0] + suggested[place].text;
  offer([]);
}

box.addEventListener("input", suggest);
box.addEventListener("click", suggest);
box.addEventListener("blur", () => offer([]));
list.addEventListener("mousedown", (event) => event.preventDefault()); // or the box would lose the focus first
box.addEventListener("keydown", (event) => {
  if (event.key === "ArrowDown" || event.key === "ArrowUp") {
    event.preventDefault();
    if (list.hidden) suggest();
    activate((event.key === "ArrowDown" ? active + 1 : Math.max(active, 0) - 1 + suggested.length) % suggested.length);
  } else if (event.key === "Enter" && active >= 0) {
    event.preventDefault();
    accept(active);
  } else if (event.key === "Enter" || event.key === "Escape") {
    offer([]);
  }
});
