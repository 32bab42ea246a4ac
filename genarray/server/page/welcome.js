// What an empty search shows: the forms that the boxes take, with examples from this store.
import { link } from "./address.js";
import { $, definitions } from "./dom.js";

const EXAMPLE_SIZE = 2000;

export function writeWelcome({ first_position, contigs, has_catalog, groups }) {
  const [contig, first] = first_position ?? ["chr1", 1];
  const length = contigs.find(({ name }) => name === contig)?.length ?? Infinity;
  const region = `${contig}:${first}-${Math.min(first + EXAMPLE_SIZE - 1, length)}`;
  const group = groups.length ? `, groups such as ${groups[0].label}, or an expression on the sample table` : "";
  $("query").placeholder = region;
  $("search-examples").replaceChildren(...definitions([
    ["A region", link(region, { q: region })],
    ["A gene", has_catalog && "Its name or id, if genes have been attached to the catalog"],
    ["A variant", has_catalog && "CHROM:POS:REF:ALT in any spelling, an rsID, a variant id, or a pasted line of a VCF"],
    ["Several", "Put commas or spaces between them, or paste a list"],
    ["A sample", "Its name, which opens its page"],
    ["In the samples box", `all, names with commas between them${group}`],
  ]));
}
