// Numbers and variants as a person reads them.
const LONGEST_ALLELE = 24, MOST_UNSEEN = 5;

export const number = (value) => value.toLocaleString("en");
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const locus = ({ contig, pos }) => `${contig}:${pos}`;

export function percent(share) {
  if (share === null) return "–";
  const rounded = +(100 * share).toPrecision(3);
  return rounded === 100 && share < 1 ? ">99.9%" : `${rounded}%`;
}

export function shown(value) {
  if (Array.isArray(value)) return value.map((each) => shown(each) || ".").join(", ");
  if (typeof value === "boolean") return value ? "yes" : "";
  if (typeof value === "number" && !Number.isInteger(value)) return String(+value.toPrecision(6));
  return String(value ?? "");
}

export function variantLabel({ contig, pos, end, ref, alt, svlen }) {
  const short = (allele) => (allele.length > LONGEST_ALLELE ? `${allele.slice(0, 8)}…(${number(allele.length)} bp)` : allele);
  const last = alt.startsWith("<") && end > pos ? `-${end}` : "";
  return `${contig}:${pos}${last} ${short(ref)}>${/^[ACGTN]+$/i.test(alt) ? short(alt) : alt}${svlen ? ` (${number(svlen)} bp)` : ""}`;
}

export const regionsLabel = (regions) => (regions.length > 3 ? counted(regions.length, "region") : regions.join(", "));

export function unseenText({ unseen }) {
  const others = unseen.length > MOST_UNSEEN ? ` and ${counted(unseen.length - MOST_UNSEEN, "other")}` : "";
  return unseen.length ? `${unseen.slice(0, MOST_UNSEEN).join(", ")}${others} ${unseen.length > 1 ? "have" : "has"} not been seen in this cohort.` : "";
}
