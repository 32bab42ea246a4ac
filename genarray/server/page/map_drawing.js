// Draws the part of the map that is in sight. The names stay at the top, and the variants at the left.
import { locus, percent, variantLabel } from "./words.js";
import { ZYGOSITIES } from "./zygosities.js";

export const ROW = 16;
export const FONT = "11px system-ui, sans-serif";
const BAR = 76, PAD = 8, LEAST_TOP = 24, MOST_TOP = 300;
const NAMED_COLUMN = 14, WIDEST_COLUMN = 28, NARROW_COLUMN = 2;
const INK = "#1d2733", SOFT = "#556272", FAINT = "#7d8896", CURSOR = "#c2410c", LIT = "#fdf0dc";

export function layoutOf(pen, { samples, rows, rest }, frameWidth, isNarrow) {
  pen.font = `bold ${FONT}`;
  const left = Math.min(widest(pen, ["Variant", ...rows.map(variantLabel)]), 220, frameWidth / 3) + BAR + 3 * PAD | 0;
  const fitting = Math.floor((frameWidth - left - PAD) / samples.length);
  const column = Math.min(WIDEST_COLUMN, Math.max(isNarrow ? NARROW_COLUMN : NAMED_COLUMN, fitting));
  const hasNames = column >= NAMED_COLUMN;
  const top = hasNames ? Math.max(LEAST_TOP, Math.min(widest(pen, samples) + 2 * PAD | 0, MOST_TOP)) : LEAST_TOP;
  const height = top + ROW * (rows.length + (rest.length ? 2 : 0)) + 2;
  return { left, top, column, hasNames, isCrowded: fitting < NAMED_COLUMN, width: left + column * samples.length + 2, height };
}

// Measuring thousands of texts is slow, and the widest is among the longest.
function widest(pen, texts) {
  const longest = [...texts].sort((one, other) => other.length - one.length).slice(0, 50);
  return Math.max(...longest.map((text) => pen.measureText(text).width));
}

// Names that are too long lose their middle, since they tend to differ at an end.
function fitted(pen, text, room) {
  const width = pen.measureText(text).width;
  if (width <= room + 2) return text;
  const half = Math.max(1, Math.floor((text.length * room) / width / 2) - 1);
  return `${text.slice(0, half)}…${text.slice(-half)}`;
}

// `sight` is the scrolled frame: x, y, width and height. `marked` are the names of the variants that were sought.
export function draw(pen, map, layout, sight, cursor, marked) {
  const { left, top, column } = layout;
  const range = (start, size, step, count) => [Math.floor(start / step), Math.min(count, Math.ceil((start + size) / step))];
  const scene = {
    ...map, ...layout, pen, sight, cursor, marked,
    seenRows: range(sight.y, sight.height - top, ROW, map.rows.length),
    seenColumns: range(sight.x, sight.width - left, column, map.samples.length),
    x: (sample) => left + sample * column - sight.x,
    y: (row) => top + row * ROW - sight.y,
  };
  pen.textBaseline = "middle";
  for (const part of [drawCells, drawVariants, drawEnd, drawNames, drawCorner]) part(scene);
}

function fill(pen, colour, ...rectangle) {
  pen.fillStyle = colour;
  pen.fillRect(...rectangle);
}

function write(pen, colour, isBold, ...text) {
  pen.fillStyle = colour;
  pen.font = isBold ? `bold ${FONT}` : FONT;
  pen.fillText(...text);
}

function drawCells({ pen, rows, samples, seenRows, seenColumns: [first, stop], column, cursor, x, y }) {
  // A run of one zygosity is one rectangle, and the lines between the columns come after.
  for (let row = seenRows[0]; row < seenRows[1]; row++) {
    const letters = rows[row].zygosities;
    for (let start = first, end; start < stop; start = end) {
      for (end = start + 1; end < stop && letters[end] === letters[start]; ) end++;
      fill(pen, ZYGOSITIES[letters[start]].colour, x(start), y(row), (end - start) * column, ROW - 1);
    }
  }
  for (let sample = first; column > 4 && sample < stop; sample++) fill(pen, "#fff", x(sample + 1) - 1, 0, 1, y(seenRows[1]));
  if (cursor.row < 0) return;
  pen.strokeStyle = CURSOR;
  pen.lineWidth = 1;
  pen.strokeRect(x(0) - 0.5, y(cursor.row) - 0.5, samples.length * column, ROW);
  pen.lineWidth = 2;
  pen.strokeRect(x(cursor.column), y(cursor.row), column - 1, ROW - 1);
}

function drawVariants({ pen, rows, seenRows, left, sight, cursor, marked, y }) {
  const bar = left - BAR - PAD, room = bar - 2 * PAD;
  fill(pen, "#fff", 0, 0, left - 1, sight.height);
  for (let place = seenRows[0]; place < seenRows[1]; place++) {
    const row = rows[place], middle = y(place) + ROW / 2;
    const colour = row.het + row.hom_alt || row.zygosities.includes("C") ? INK : FAINT;
    if (place === cursor.row) fill(pen, LIT, 0, y(place), left - 1, ROW - 1);
    fill(pen, "#bcd6ee", bar, y(place) + 1, BAR * row.af, ROW - 3);
    write(pen, colour, false, percent(row.af), bar + 3, middle);
    write(pen, colour, marked.has(row.name), fitted(pen, variantLabel(row), room), PAD, middle, room + PAD);
  }
}

function drawEnd({ pen, rows, rest, sight, y }) {
  if (!rest.length) return;
  fill(pen, "#fdf3dc", 0, y(rows.length) + 2, sight.width, 2 * ROW);
  write(pen, "#5f4206", false, `The drawing stops here, at ${locus(rows.at(-1))}. There are more variants.`, PAD, y(rows.length + 1) + 2);
}

function drawNames({ pen, samples, seenColumns: [first, stop], left, top, column, hasNames, sight, cursor, x }) {
  fill(pen, "#fff", 0, 0, sight.width, top - 1);
  if (!hasNames) return write(pen, SOFT, false, `${samples[first]}  …  ${samples[stop - 1]}`, left, top / 2);
  for (let sample = first; sample < stop; sample++) {
    const isChosen = cursor.row >= 0 && sample === cursor.column;
    if (isChosen) fill(pen, LIT, x(sample), 0, column - 1, top - 1);
    pen.save();
    pen.translate(x(sample) + column / 2, top - PAD + 2);
    pen.rotate(-Math.PI / 2);
    pen.font = FONT;
    write(pen, isChosen ? INK : SOFT, isChosen, fitted(pen, samples[sample], top - PAD), 0, 0, top - PAD);
    pen.restore();
  }
}

function drawCorner({ pen, left, top }) {
  fill(pen, "#fff", 0, 0, left - 1, top - 1);
  write(pen, SOFT, false, "Variant", PAD, top - 12);
  write(pen, SOFT, false, "Frequency", left - BAR - PAD + 3, top - 12);
}
