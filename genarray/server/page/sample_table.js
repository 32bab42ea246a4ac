// The page that lists the samples.
import { sampleLink, view } from "./address.js";
import { askJson } from "./api.js";
import { $, table } from "./dom.js";
import { download } from "./download.js";
import { searched } from "./search.js";
import { counted } from "./words.js";

const MOST_ROWS = 500;

// A cell of the sample table. It is a link if it names a sample of the store.
export const sampleCell = (cohort, column, value) =>
  ["sample", "father", "mother"].includes(column) && cohort.names.has(value) ? sampleLink(value) : value;

export async function showSampleTable(cohort, given, job) {
  const { chosen } = await searched(given, "", view().samples, job);
  const rows = await askJson("api/sample_table", { ...chosen, limit: MOST_ROWS + 1 }, job);
  const columns = Object.keys(rows[0] ?? {}).map((column) => [column, (row) => sampleCell(cohort, column, row[column])]);
  $("sample-table").replaceChildren(table(Object.fromEntries(columns), rows.slice(0, MOST_ROWS)));
  $("save-samples").onclick = () => download("api/sample_table", { ...chosen, format: "tsv" }, "samples", "tsv");
  return rows.length > MOST_ROWS ? `The first ${MOST_ROWS} samples. The download has them all.` : `${counted(rows.length, "sample")}.`;
}
