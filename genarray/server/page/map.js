// The map as a control: scrolling, the cursor, and the tooltip.
import { $, penOf } from "./dom.js";
import { ROW, draw, layoutOf } from "./map_drawing.js";
import { percent, variantLabel } from "./words.js";
import { ZYGOSITIES } from "./zygosities.js";

const frame = $("frame"), canvas = $("map"), tooltip = $("tooltip");
let map, options, layout, cursor;

// `given` has `isNarrow`, the `marked` variants' names, `onMove(cursor)` and `onOpen(sample)`.
// A cursor's row is -1 if none is chosen.
export function showMap(shown, start, given) {
  [map, cursor, options] = [shown, start, given];
  arrange();
  frame.scrollTo(0, (cursor.row + 0.5) * ROW - (frame.clientHeight - layout.top) / 2);
  reveal();
}

export function setNarrow(isNarrow) {
  options.isNarrow = isNarrow;
  arrange();
  reveal();
}

export const isCrowded = () => layout.isCrowded;

// The first carrier after that column, in the direction `step`; or -1.
export function nextCarrier({ zygosities }, column, step) {
  for (let each = column + step; zygosities[each]; each += step) if (ZYGOSITIES[zygosities[each]].carries) return each;
  return -1;
}

// The canvas is only as large as the frame, and sticks to it while a blank of the map's size scrolls.
function arrange() {
  layout = layoutOf(canvas.getContext("2d"), map, frame.offsetWidth - 20, options.isNarrow);
  Object.assign($("extent").style, { width: `${layout.width}px`, height: `${layout.height}px` });
}

function redraw() {
  const sight = { x: Math.round(frame.scrollLeft), y: Math.round(frame.scrollTop), width: frame.clientWidth, height: frame.clientHeight };
  Object.assign(canvas.style, { width: `${sight.width}px`, height: `${sight.height}px` });
  draw(penOf(canvas, sight.width, sight.height), map, layout, sight, cursor, options.marked);
}

function reveal() {
  const nearest = (now, start, size, room) => Math.min(Math.max(now, start + size + 2 - room), start);
  const rows = cursor.row === map.rows.length - 1 ? 3 : 1; // with what the end of the drawing says
  frame.scrollTo(
    nearest(frame.scrollLeft, cursor.column * layout.column, layout.column, frame.clientWidth - layout.left),
    nearest(frame.scrollTop, cursor.row * ROW, rows * ROW, frame.clientHeight - layout.top),
  );
  redraw();
}

function moveTo(row, column) {
  const within = (value, count) => Math.max(0, Math.min(count - 1, value));
  cursor = { row: within(row, map.rows.length), column: within(column, map.samples.length) };
  reveal();
  options.onMove(cursor);
}

// Over the names the row is -1, and over the variants the column is.
function pointedAt({ offsetX, offsetY }) {
  const place = (offset, margin, scrolled, size) => (offset < margin ? -1 : Math.floor((offset - margin + scrolled) / size));
  const row = place(offsetY, layout.top, frame.scrollTop, ROW), column = place(offsetX, layout.left, frame.scrollLeft, layout.column);
  return row < map.rows.length && column < map.samples.length ? { row, column } : { row: -1, column: -1 };
}

canvas.addEventListener("click", (event) => {
  const { row, column } = pointedAt(event);
  tooltip.hidden = true;
  if (row >= 0) moveTo(row, column < 0 ? cursor.column : column);
  else if (column >= 0) options.onOpen(map.samples[column]);
});

canvas.addEventListener("mousemove", (event) => {
  const { row, column } = pointedAt(event), variant = map.rows[row], sample = map.samples[column];
  const call = variant && sample ? `: ${ZYGOSITIES[variant.zygosities[column]].label}` : "";
  const lines = [sample && sample + call, variant && `${variantLabel(variant)}, frequency ${percent(variant.af)}`];
  tooltip.textContent = lines.filter(Boolean).join("\n");
  tooltip.hidden = !tooltip.textContent;
  canvas.style.cursor = tooltip.hidden ? "" : "pointer";
  tooltip.style.left = `${Math.max(0, Math.min(event.clientX + 12, innerWidth - tooltip.offsetWidth - 24))}px`;
  tooltip.style.top = `${event.clientY + 16}px`;
});

canvas.addEventListener("keydown", (event) => {
  const { row, column } = cursor, page = Math.max(1, Math.floor((frame.clientHeight - layout.top) / ROW) - 1);
  const beside = (step) => {
    if (!event.shiftKey || row < 0) return column + step;
    const carrier = nextCarrier(map.rows[row], column, step);
    return carrier < 0 ? column : carrier;
  };
  const act = {
    ArrowUp: () => moveTo(row - 1, column),
    ArrowDown: () => moveTo(row + 1, column),
    ArrowLeft: () => moveTo(row, beside(-1)),
    ArrowRight: () => moveTo(row, beside(1)),
    PageUp: () => moveTo(row - page, column),
    PageDown: () => moveTo(row + page, column),
    Home: () => moveTo(event.ctrlKey ? 0 : row, 0),
    End: () => moveTo(event.ctrlKey ? Infinity : row, Infinity),
    Enter: () => options.onOpen(map.samples[column]),
  }[event.key];
  if (!act || event.altKey || event.metaKey) return; // those are the browser's Back and Forward
  event.preventDefault();
  tooltip.hidden = true;
  act();
});

canvas.addEventListener("mouseleave", () => (tooltip.hidden = true));
frame.addEventListener("scroll", () => {
  tooltip.hidden = true;
  redraw();
});
new ResizeObserver(() => requestAnimationFrame(() => {
  if (!map || !frame.clientWidth) return;
  arrange();
  redraw();
})).observe(frame);
