// Builds elements. Whatever comes from the server goes in as text, never as markup.
import { shown } from "./words.js";

export const $ = (id) => document.getElementById(id);

export function element(name, properties, ...children) {
  const made = Object.assign(document.createElement(name), properties);
  made.append(...children);
  return made;
}

const content = (value) => (value instanceof Node ? value : shown(value));

// `columns` has a function of the row for each heading. A column without any value is left out.
export function table(columns, rows) {
  const filled = Object.entries(columns).filter(([, cell]) => rows.some((row) => content(cell(row)) !== ""));
  const heading = element("tr", {}, ...filled.map(([name]) => element("th", { scope: "col" }, name)));
  const lines = rows.map((row) => element("tr", {}, ...filled.map(([, cell]) => element("td", {}, content(cell(row))))));
  const whole = element("table", {}, element("thead", {}, heading), element("tbody", {}, ...lines));
  return element("div", { className: "scrolls", tabIndex: 0 }, whole);
}

// For pairs of a name and a value, of which those without a value are left out.
export const definitions = (pairs) =>
  pairs.filter(([, value]) => content(value) !== "").flatMap(([name, value]) => [element("dt", {}, name), element("dd", {}, content(value))]);

export function onSubmit(id, action) {
  $(id).addEventListener("submit", (event) => {
    event.preventDefault();
    action();
  });
}

// Clears the canvas, and gives its context, which counts in CSS pixels on any screen.
export function penOf(canvas, width, height) {
  const [wide, high] = [width, height].map((each) => Math.round(each * devicePixelRatio));
  if (canvas.width !== wide || canvas.height !== high) Object.assign(canvas, { width: wide, height: high });
  const pen = canvas.getContext("2d");
  pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  pen.clearRect(0, 0, width, height);
  return pen;
}
