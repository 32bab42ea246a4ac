"""Reads a store as docs/format.md describes it, with TileDB and nothing of genarray.

It follows loads that finished, in one partition. A call is a dict of the VCF's columns and fields,
each field a list of values, with None for `.`.
"""

import base64
import gzip
import json

import numpy as np
import tiledb

SEPARATORS = ["", "/", "|"]
CELL_DEFAULTS = {"size": 1, "span": 1, "overhang": 0, "shift": 0}
BLOCK_BASES = {
    "FORMAT/MIN_DP[0]": "FORMAT/DP[0]",
    "FORMAT/AD[0]": "FORMAT/DP[0]",
    "FORMAT/PL[1]": "FORMAT/GQ[0]",
}


def read_store(workspace):
    vocabularies, loads = {}, {}
    for commit in sorted(workspace.glob("log/*/" + "[0-9]" * 10 + ".json")):
        for entry in json.loads(commit.read_text())["body"]["entries"]:
            if entry["type"] == "Define":
                vocabularies[entry["id"]] = entry["vocabulary"]
            elif entry["type"] == "Begin":
                loads[entry["load"]["id"]] = entry["load"]
            elif entry["type"] == "Stage" and entry["segment"]:
                load = loads[entry["load"]]
                contigs = vocabularies[load["vocabulary"]]["contigs"]
                names = [name for name, _ in callsets_of(load)]
                yield from read_segment(workspace / entry["segment"][0], contigs, names)


def callsets_of(load):
    """Each one's name and row."""
    if "table" not in load:
        return [(name, row) for name, row, *_ in load["callsets"]]
    count, packed = load["table"]["callsets"]
    content = gzip.decompress(base64.b64decode(packed))
    ends, rows, *_ = np.frombuffer(content, "<i8", 5 * count).reshape(5, count).cumsum(1).tolist()
    text = content[40 * count :]
    names = [text[start:end].decode() for start, end in zip([0, *ends], ends, strict=False)]
    return list(zip(names, rows, strict=True))


def read_segment(folder, contigs, names):
    manifest = json.loads((folder / "manifest.json").read_text())
    for info in manifest["arrays"]:
        with tiledb.open(str(folder / info["name"])) as array:
            columns = array[:]
        for number in range(len(columns["column"])):
            cell = CELL_DEFAULTS | {name: values[number] for name, values in columns.items()}
            contig, offset, _ = next(c for c in contigs if 0 <= cell["column"] - c[1] < c[2])
            pos = int(cell["column"]) - offset + 1 + int(cell["shift"])
            if info["name"].startswith("blocks"):
                calls = ((0, call) for call in run(cell, pos, info["recoded"], manifest["shapes"]))
            else:
                calls = enumerate(band(cell, pos, info["recoded"]))
            for slot, call in calls:
                yield {"sample": names[int(cell["callset"]) + slot], "contig": contig, **call}


def values_of(stored):
    codes = stored.view(np.int32) if stored.dtype == np.float32 else stored
    return [
        None if code == -1 else value + 2 if stored.dtype.kind == "i" and code < 0 else value
        for code, value in zip(codes.tolist(), stored.tolist(), strict=True)
        if code != -2
    ]


def genotype(codes):
    alleles = [(SEPARATORS[code % 4], code // 4 - 1) for code in codes if code != -2]
    return "".join(f"{before}{'.' if allele < 0 else allele}" for before, allele in alleles)


def usual_gq(depths, dtype):
    return np.array([min(3 * max(depth, 0), 99) for depth in depths.tolist()], dtype)


def with_last_pl(table, depths):
    for slot, depth in enumerate(depths.tolist() if len(depths) == table.shape[1] else []):
        if len(table) > 2 and depth >= 0 and table[0, slot] == 0:
            table[2, slot] = np.array(int(table[2, slot]) + 30 * depth).astype(table.dtype)
    return table


def run(cell, pos, recoded, shapes):
    zeros = np.zeros_like(cell["LENGTH"])
    for name in reversed(recoded):
        stored = cell[name.partition("#")[0]]
        if name == "FORMAT/DP[0]#LENGTH":
            lengths = cell["LENGTH"]
            cell["LENGTH"] = (
                lengths ^ (lengths >> 4 & 15) << 4 | (stored & 15).astype(lengths.dtype) << 4
            )
            cell["FORMAT/DP[0]"] = (
                stored ^ stored & 15 | (lengths >> 4 & 15).astype(stored.dtype)
            ) - 8
        elif name == "FORMAT/PL[2]":
            capped = 15 * cell.get("FORMAT/PL[1]", zeros).astype(stored.dtype)
            usual = 30 * cell.get("FORMAT/DP[0]", zeros).astype(stored.dtype)
            others = np.where(stored + usual == capped, usual, stored + usual)
            cell[name] = np.where(stored == 0, capped, others)
        elif name == "FORMAT/DP[0]":
            cell[name] = stored.cumsum(dtype=stored.dtype)
        elif name == "FORMAT/GQ[0]":
            cell[name] = stored + usual_gq(cell.get("FORMAT/DP[0]", zeros), stored.dtype)
        else:
            cell[name] = stored + cell[BLOCK_BASES[name]].astype(stored.dtype)
    for block, length in enumerate(cell["LENGTH"].tolist()):
        pos += int(cell.get("GAP", zeros)[block])
        shape = shapes[cell.get("SHAPE", zeros)[block]]
        fields = {key: [";"] for key in shape["flags"]}
        for key, count in shape["integers"]:
            stored = [cell.get(f"{key}[{n}]", zeros)[block] for n in range(count)]
            fields[key] = values_of(np.array(stored, np.int64))
        if shape["has_end"]:
            fields["INFO/END"] = [pos + length - 1]
        if shape["gt"]:
            fields["FORMAT/GT"] = [genotype(shape["gt"])]
        alleles = ",".join(filter(None, [chr(cell["REF"][block]), shape["alt"]]))
        fixed = {"ID": "", "ALLELES": alleles, "qual": shape["qual"], "FILTER": shape["filter"]}
        yield {"pos": pos, "end": pos + length - 1, **fixed, **fields}
        pos += length


def restored(name, cell, size):
    """A row for each of a sample's values, and a column for each sample."""
    table = cell[name].reshape(-1, size).copy()
    if len(table) < 2:
        return table
    if name == "FORMAT/GT":
        first, second = table[:2].copy()
        table[0] = first ^ (first >> 4 & 15) << 4 | (second & 15) << 4
        table[1] = second ^ (second & 15) | first >> 4 & 15
        return table
    bases = cell["FORMAT/DP" if name == "FORMAT/AD" else "FORMAT/GQ"]
    for slot, base in enumerate(bases.tolist() if len(bases) == size else []):
        first, *rest = table[:, slot].tolist()
        if base < 0:
            first, rest = first - 1, [value - 2 for value in rest]
        elif name == "FORMAT/AD":
            first += base - sum(rest)
        elif first == 0:
            rest[0] += base
        table[:, slot] = np.array([first, *rest]).astype(table.dtype)
    return table


def unpacked(name, data, size):
    """The values as FORMAT/<key> would have them."""
    calls = packed_genotypes(data, size) if name == "FORMAT/GT" else packed_decimals(data, size)
    return calls.T.ravel()


def packed_genotypes(data, size):
    ploidy, count, bits = data[0], data[1] + 1, data[2]
    table = np.frombuffer(data, np.int8, count * ploidy, 3).reshape(count, ploidy)
    body, numbers = data[3 + count * ploidy :], []
    if bits:
        numbers = [byte >> low & 2**bits - 1 for byte in body for low in range(0, 8, bits)]
    else:
        for skipped, number in zip(body[::2], body[1::2], strict=True):
            numbers += [0] * skipped + [number]
    return table[(numbers + [0] * size)[:size]]


def packed_decimals(data, size):
    decimals, item_bytes, width = data[0], data[1], data[2] + 256 * data[3]
    marks_start = 4 + width * item_bytes
    marks_stop = marks_start + (size + 7) // 8
    marks = np.frombuffer(data[marks_start:marks_stop], np.uint8)
    is_marked = np.unpackbits(marks, count=size, bitorder="little") == 1
    items = np.tile(np.frombuffer(data[4:marks_start], f"<u{item_bytes}"), (size, 1)).astype(int)
    items[is_marked] = np.frombuffer(data[marks_stop:], f"<u{item_bytes}").reshape(-1, width)
    floats = (items // 2 - 1).astype(np.float32) / np.float32(10**decimals)
    floats[items % 2 == 1] *= -1
    floats.view(np.int32)[items < 2] = items[items < 2] - 2
    return floats


def band(cell, pos, recoded):
    size = int(cell["size"])
    shared = {"pos": pos, "end": pos + int(cell["span"]) + int(cell["overhang"]) - 1}
    shared |= {name: bytes(cell.get(name, b"")).decode() for name in ("ID", "ALLELES", "FILTER")}
    shared["qual"] = values_of(np.array([cell["qual"]]))[0] if "qual" in cell else None
    calls = [dict(shared) for _ in range(size)]
    if "FORMAT/GQ" in recoded and len(cell["FORMAT/GQ"]) == len(cell["FORMAT/DP"]) == size:
        cell["FORMAT/GQ"] = cell["FORMAT/GQ"] + usual_gq(cell["FORMAT/DP"], cell["FORMAT/GQ"].dtype)
    recoded = {*recoded} - {"FORMAT/GQ"}
    for attribute in [name for name in cell if name.startswith("PACKED/")]:
        name, data = attribute.removeprefix("PACKED/"), bytes(cell.pop(attribute))
        if data:
            cell[name], recoded = unpacked(name, data, size), {*recoded} - {name}
    for name in (name for name in cell if "/" in name and len(cell[name])):
        stored, is_info = cell[name], name.startswith("INFO/")
        if stored.dtype == np.uint8:
            each = [[text] if text else [] for text in bytes(stored).decode().split("\t")]
        elif is_info:
            each = [values_of(stored)]
        else:
            table = restored(name, cell, size) if name in recoded else stored.reshape(-1, size)
            if f"{name}#2" in recoded:
                table = with_last_pl(table.copy(), cell["FORMAT/DP"])
            is_gt = name == "FORMAT/GT"
            each = [[genotype(own.tolist())] if is_gt else values_of(own.copy()) for own in table.T]
        for call, values in zip(calls, each * size if is_info else each, strict=True):
            call |= {name: values} if values else {}
    return calls
