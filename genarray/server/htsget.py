"""GA4GH htsget's variants endpoint. A ticket leads to the genotypes route."""

import re
from collections.abc import Mapping
from urllib.parse import urlencode

from starlette.requests import Request
from starlette.responses import JSONResponse

from genarray.core.errors import GenarrayError, QueryError
from genarray.core.regions import find_contig
from genarray.core.version import VERSION
from genarray.server.settings import Settings

ALL_SAMPLES = "cohort"

_MEDIA_TYPE = "application/vnd.ga4gh.htsget.v1.3.0+json"


def service_info(request: Request) -> JSONResponse:
    return JSONResponse(
        {
            "id": "genarray",
            "name": "genarray",
            "type": {"group": "org.ga4gh", "artifact": "htsget", "version": "1.3.0"},
            "organization": {"name": "This server's operator", "url": str(request.base_url)},
            "version": VERSION,
            "htsget": {
                "datatype": "variants",
                "formats": ["VCF"],
                "fieldsParameterEffective": False,
                "tagsParametersEffective": False,
            },
        }
    )


def ticket(settings: Settings, request: Request) -> JSONResponse:
    given, name = request.query_params, request.path_params["id"]
    if given.get("format", "VCF").upper() != "VCF":
        return _refusal(400, "UnsupportedFormat", "the format must be VCF")
    try:
        snapshot = settings.open_store()
        if name not in (ALL_SAMPLES, *snapshot.names):
            raise QueryError(f"the id must be {ALL_SAMPLES}, or a sample's name")
        contig = given.get("referenceName")
        length = 0 if contig is None else find_contig(contig, snapshot.contigs).length
    except GenarrayError as error:
        return _refusal(404, "NotFound", settings.without_folders(str(error)))
    bounds = [given.get("start", "0"), given.get("end", str(length))]
    is_header = given.get("class") == "header"
    if (
        not all(re.fullmatch("[0-9]{1,18}", each) for each in bounds)
        or (contig is None and given.keys() & {"start", "end"})
        or ("class" in given and (contig or not is_header))
    ):
        message = "start and end are whole numbers and need referenceName; class=header has none"
        return _refusal(400, "InvalidInput", message)
    start, end = map(int, bounds)
    if start > end and "end" in given:
        return _refusal(400, "InvalidRange", "start is after end")
    chosen = [] if name == ALL_SAMPLES else [("sample", name)]
    if contig is not None or is_header:
        chosen.append(("region", f"{{{contig}}}:{start + 1}-{end}" if start < end else ""))
    query = urlencode([("format", "vcf.gz"), *chosen])
    headers = {"Authorization": request.headers["authorization"]} if settings.token else {}
    base = f"{request.base_url}{request.headers.get('x-forwarded-prefix', '').strip('/')}"
    urls = [{"url": f"{base.rstrip('/')}/api/genotypes?{query}", "headers": headers}]
    return JSONResponse({"htsget": {"format": "VCF", "urls": urls}}, media_type=_MEDIA_TYPE)


def denial(status: int, message: str, headers: Mapping[str, str] | None = None) -> JSONResponse:
    name = "InvalidAuthentication" if status == 401 else "PermissionDenied"
    response = _refusal(status, name, message)
    response.headers.update(headers or {})
    return response


def _refusal(status: int, name: str, message: str) -> JSONResponse:
    return JSONResponse({"htsget": {"error": name, "message": message}}, status)
