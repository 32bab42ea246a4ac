"""A request's JSON, as steps."""

import json
from typing import Annotated, Any

from msgspec import Meta

from genarray.core.errors import RecipeError
from genarray.core.intervals import Intervals
from genarray.core.validation import LIST, OBJECT, STRING, Fail, Kind, decode_json, mismatch
from genarray.lunaris.step import Access, Step

MAX_STEPS, MAX_REGIONS = 100, 100_000
_FURTHEST = 2**60
_BOUNDS = Kind[dict[str, int]](
    dict[str, Annotated[int, Meta(ge=0)]], "an object whose begin and end are whole numbers"
)


def decode_request(content: bytes) -> Any:
    return decode_json(content, _fail_in("the request"))


def parse_request(request: object, access: Access) -> dict[str, Step]:
    try:
        json.dumps(request, ensure_ascii=False).encode()
    except (TypeError, ValueError, RecursionError) as error:
        raise RecipeError(f"the request must be plain JSON in Unicode: {error}") from None
    members = OBJECT.check(request, _fail_in("a request has id, regions and recipe"))
    STRING.check(members.get("id"), _fail_in("the request needs 'id'"))
    regions: Any = members.get("regions")
    if not (is_named := isinstance(regions, list) and {*map(type, regions)} == {str}):
        OBJECT.check(regions, _fail_in("the request needs 'regions'"))
    recipe = OBJECT.check(members.get("recipe"), _fail_in("the request needs 'recipe'"))
    if len(recipe) > MAX_STEPS:
        raise RecipeError(f"a recipe may have at most {MAX_STEPS} steps")
    given = {name: OBJECT.check(each, _fail_in(f"step {name!r}")) for name, each in recipe.items()}
    ranges = _named_regions(regions, given, access) if is_named else _parse_regions(regions)
    return {name: Step(name, arguments, ranges, access) for name, arguments in given.items()}


def _named_regions(
    texts: list[str], steps: dict[str, dict[str, Any]], access: Access
) -> dict[str, Intervals]:
    """Genes, and regions as -r takes them, in the first store that a step reads."""
    from genarray.lunaris.cohort import regions_in_store  # slow to import

    fail = _fail_in("the request's 'regions'")
    if len(texts) > MAX_REGIONS:
        raise RecipeError(f"a request may have at most {MAX_REGIONS:,} regions")
    for name, arguments in steps.items():
        if str(arguments.get("tool")).startswith("Store"):
            return regions_in_store(Step(name, arguments, {}, access), texts, fail)
    raise fail("a list of genes or regions needs a step that reads a store")


def _parse_regions(by_chromosome: dict[str, Any]) -> dict[str, Intervals]:
    regions, count = {}, 0
    for name, listed in by_chromosome.items():
        fail = _fail_in(f"regions of {name!r}")
        count += max(len(LIST.check(listed, fail)), 1)
        if count > MAX_REGIONS:
            raise RecipeError(f"a request may have at most {MAX_REGIONS:,} regions")
        regions[name] = Intervals.of(_bounds(_BOUNDS.check(each, fail), fail) for each in listed)
    return {name: each for name, each in regions.items() if each}


def _bounds(region: dict[str, int], fail: Fail) -> tuple[int, int]:
    first = "start" if "start" in region else "begin"
    if region.keys() != {first, "end"} or region[first] > region["end"]:
        raise fail(mismatch("begin (or start) and end, with begin <= end", region))
    return min(region[first], _FURTHEST), min(region["end"], _FURTHEST)


def _fail_in(part: str) -> Fail:
    return lambda problem: RecipeError(f"{part}: {problem}")
