"""The page's own files. All its links are relative, so a proxy may serve it under any path."""

from pathlib import Path

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, RedirectResponse

_FOLDER = Path(__file__).with_name("page")
_FILES = {"/": _FOLDER / "page.html"} | {
    f"/{path.name}": path for path in _FOLDER.iterdir() if path.suffix in (".js", ".css")
}

LUNARIS_PATH = "/lunaris/lunaris.html"
PUBLIC = {*_FILES, LUNARIS_PATH}
"""They hold no data, and the page must load before it can ask for the token."""


async def file(request: Request) -> FileResponse:
    if (path := _FILES.get(request.scope["path"])) is None:
        raise HTTPException(404)
    return FileResponse(path)


async def redirect(request: Request) -> RedirectResponse:
    return RedirectResponse(f"../?{request.url.query}".removesuffix("?"))
