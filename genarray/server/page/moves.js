// The buttons that move and zoom.
import { go, view } from "./address.js";
import { $ } from "./dom.js";

const ZOOM = 3, LEAST_SIZE = 20;

// `region` has contig, first, last and the contig's length. `chosen()` gives the variant to zoom in on, if any.
export function offerMoves(region, map, chosen) {
  const { contig, first, length } = region;
  // A drawing that was cut off moves by what it shows, so that no variant is passed over.
  const last = map.rest.length ? Math.max(first, map.rows.at(-1).pos) : region.last;
  const size = last - first + 1, middle = (first + last) / 2, step = Math.ceil(size / 2);
  const around = (centre, wanted) => {
    const kept = Math.min(Math.round(wanted), length);
    const start = Math.max(1, Math.min(Math.round(centre - (kept - 1) / 2), length - kept + 1));
    return `${contig}:${start}-${start + kept - 1}`;
  };
  const moves = {
    left: first > 1 && (() => around(middle - step, size)),
    right: last < length && (() => around(middle + step, size)),
    "zoom-out": size < length && (() => around(middle, size * ZOOM)),
    "zoom-in": size > LEAST_SIZE && (() => around(Math.max(chosen()?.pos ?? middle, first), Math.max(size / ZOOM, LEAST_SIZE))),
  };
  for (const [id, target] of Object.entries(moves)) {
    $(id).setAttribute("aria-disabled", !target); // a disabled button would lose the keyboard's focus
    $(id).onclick = () => target && go({ ...view(), q: target(), variant: chosen()?.name });
  }
}
