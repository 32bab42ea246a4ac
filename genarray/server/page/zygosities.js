// The zygosities, by their letters in a row of the map.
import { element } from "./dom.js";

export const ZYGOSITIES = {
  R: { key: "hom_ref", label: "hom-ref", colour: "#e4ebf3" },
  E: { key: "het", label: "het", colour: "#69a7dc", carries: true },
  O: { key: "hom_alt", label: "hom-alt", colour: "#17324f", carries: true },
  A: { key: "other_alt", label: "other ALT", phrase: "has only another ALT", colour: "#b9a6d3" },
  C: { key: "no_gt", label: "carrier without GT", phrase: "is a carrier without GT", colour: "#3f9b7a", carries: true },
  U: { key: "no_call", label: "no call", phrase: "has no call", colour: "#f3d9a4" },
};

export const EVERY_ZYGOSITY = ["carrier", "non_carrier", "no_call"];
export const zygosityNamed = (key) => Object.values(ZYGOSITIES).find((each) => each.key === key);

// What follows a sample's name in a sentence.
export const phraseOf = ({ phrase, label }) => phrase ?? `is ${label}`;

export function swatched({ colour, label }, count = "") {
  const swatch = element("i", { className: "swatch" });
  swatch.style.background = colour;
  return element("span", {}, swatch, `${count} ${label}`.trim());
}
