// Shows where the drawn variants lie in the region, and how much of the region is not drawn.
import { $, penOf } from "./dom.js";
import { FONT } from "./map_drawing.js";
import { number } from "./words.js";

const canvas = $("ruler"), TRACK = 16;
let shown;

export function drawRuler(region, map, chosen) {
  shown = [region, map, chosen];
  const { clientWidth: width, clientHeight: height } = canvas, pen = penOf(canvas, width, height);
  const size = region.last - region.first + 1;
  const x = (pos) => Math.round(((Math.max(pos, region.first) - region.first + 0.5) / size) * (width - 2));
  pen.fillStyle = "#eef2f7";
  pen.fillRect(0, 0, width, TRACK);
  if (map.rest.length) {
    pen.fillStyle = "#f8e6bd";
    pen.fillRect(x(map.rows.at(-1).pos), 0, width, TRACK);
  }
  pen.fillStyle = "#5b8fc4";
  for (const place of new Set(map.rows.map(({ pos }) => x(pos)))) pen.fillRect(place, 3, 1, TRACK - 6);
  pen.fillStyle = "#c2410c";
  if (chosen) pen.fillRect(x(chosen.pos) - 1, 0, 3, TRACK);
  pen.font = FONT;
  pen.fillStyle = "#556272";
  const labels = [[`${region.contig}:${number(region.first)}`, "left", 0], [number(region.last), "right", width]];
  if (width > 420) labels.push([`${number(size)} bp`, "center", width / 2]);
  for (const [text, align, place] of labels) {
    pen.textAlign = align;
    pen.fillText(text, place, height - 4);
  }
}

new ResizeObserver(() => shown && drawRuler(...shown)).observe(canvas);
