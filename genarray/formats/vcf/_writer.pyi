from genarray.core.ragged import Ragged

def format_lines(
    prefixes: Ragged, columns: dict[str, Ragged], samples: int, first_site: int, most_bytes: int
) -> tuple[bytes, int]:
    """Return lines from `first_site` on, until they pass `most_bytes`, and the next site.

    `prefixes` are the first eight columns. `columns` are by FORMAT name, with GT first.
    """
