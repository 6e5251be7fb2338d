"""The server's pages, and the researcher's routes."""

import secrets
from importlib.resources import files
from pathlib import PurePosixPath

from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.responses import JSONResponse

from gazelens.collect.collection import Collection
from gazelens.collect.guards import Token
from gazelens.collect.libraries import face_model
from gazelens.collect.refusal import Refusal
from gazelens.collect.review import approvals, gaze_of
from gazelens.collect.visits import for_readers
from gazelens.errors import GazelensError

# The face model is WebAssembly, and its loader builds functions from strings.
_POLICY = (
    "default-src 'none'; script-src 'self' 'unsafe-eval'; connect-src 'self'; style-src 'self'; "
    "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
_HEADERS = {"Content-Security-Policy": _POLICY, "Referrer-Policy": "no-referrer"}
_HEADERS |= {"X-Content-Type-Options": "nosniff"}
_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css"}
_TYPES |= {".wasm": "application/wasm"}

_PRIVATE = {"Cache-Control": "no-store"}


def make_app(collection: Collection, libraries: dict[str, bytes]) -> FastAPI:
    app = FastAPI(openapi_url=None, telemetry={"auto_configure": False})
    app.include_router(for_readers(collection, face_model(libraries)), prefix="/api")
    app.include_router(_for_the_researcher(collection), prefix="/api")
    app.include_router(_pages(libraries))

    @app.exception_handler(Refusal)
    def refuse(_: Request, refusal: Refusal) -> Response:
        return JSONResponse({"code": refusal.code, "detail": str(refusal)}, refusal.status)

    return app


def _for_the_researcher(collection: Collection) -> APIRouter:
    def authorised(token: Token) -> None:
        if not secrets.compare_digest(token, collection.database.token):
            raise Refusal(401, "unknown", "This is not the researcher's token.")

    routes = APIRouter(dependencies=[Depends(authorised)])

    @routes.get("/progress")
    def progress() -> Response:
        return JSONResponse(collection.progress(), headers=_PRIVATE)

    @routes.get("/approvals")
    def export() -> Response:
        return Response(approvals(collection.progress()), headers=_PRIVATE, media_type="text/csv")

    @routes.get("/readers/{name}/trials")
    def trials(name: str) -> Response:
        return JSONResponse(gaze_of(collection.design, collection.database, name), headers=_PRIVATE)

    @routes.delete("/readers/{name}")
    def erase(name: str) -> None:
        collection.database.erase(name)
        try:
            collection.publish()
        except GazelensError as error:
            why = f"Erased from the database, but not from the study. {error}"
            raise Refusal(500, "failed", why) from error

    return routes


def _pages(libraries: dict[str, bytes]) -> APIRouter:
    routes = APIRouter()
    own = {file.name: file.read_bytes() for file in (files(__package__) / "static").iterdir()}
    served = own | {f"libraries/{name}": content for name, content in libraries.items()}

    @routes.get("/{path:path}")
    def page(path: str) -> Response:
        name = {"": "reader.html", "researcher": "researcher.html"}.get(path, path)
        if name not in served:
            raise Refusal(404, "failed", "There is no such page.")
        kind = _TYPES.get(PurePosixPath(name).suffix, "application/octet-stream")
        kept = {"Cache-Control": "no-cache" if name in own else "max-age=86400"}
        return Response(served[name], headers=_HEADERS | kept, media_type=kind)

    return routes
