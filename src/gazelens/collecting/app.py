"""The server's pages, and the researcher's routes."""

import functools
import secrets
from collections.abc import Callable
from importlib.resources import files
from pathlib import PurePosixPath

from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.responses import JSONResponse
from starlette.concurrency import run_in_threadpool
from starlette.types import ASGIApp, Receive, Scope, Send

from gazelens.collecting.approval import approvals_csv
from gazelens.collecting.design import Design
from gazelens.collecting.experiment import Experiment
from gazelens.collecting.guards import Token
from gazelens.collecting.libraries import face_model_files
from gazelens.collecting.progress import stored_trials
from gazelens.collecting.refusal import Refusal
from gazelens.collecting.visits import reader_routes
from gazelens.errors import GazelensError

# The face model is WebAssembly, and its loader builds functions from strings.
_CONTENT_POLICY = (
    "default-src 'none'; script-src 'self' 'unsafe-eval'; connect-src 'self'; style-src 'self'; "
    "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
_SECURITY_HEADERS = {
    "Content-Security-Policy": _CONTENT_POLICY,
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
_NO_STORE = {"Cache-Control": "no-store"}
_MEDIA_TYPES = {
    ".html": "text/html",
    ".js": "text/javascript",
    ".css": "text/css",
    ".wasm": "application/wasm",
}
_PAGE_OF_PATH = {"": "reader.html", "researcher": "researcher.html"}


def make_app(experiment: Experiment, libraries: Callable[[], dict[str, bytes]]) -> ASGIApp:
    """`libraries` gives the webcam tracker's files. It is called only if a design needs them.

    The routes are made anew when another process has stored a design, so readers get that one.
    """

    @functools.lru_cache(maxsize=1)
    def app_for(design: Design) -> FastAPI:
        needs_camera = experiment.out and design.settings.uses_camera
        return _app(experiment, libraries() if needs_camera else {})

    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        await run_in_threadpool(experiment.follow_stored_design)
        await app_for(experiment.design)(scope, receive, send)

    app_for(experiment.design)
    return serve


def _app(experiment: Experiment, libraries: dict[str, bytes]) -> FastAPI:
    app = FastAPI(openapi_url=None, telemetry={"auto_configure": False})
    app.include_router(reader_routes(experiment, face_model_files(libraries)), prefix="/api")
    app.include_router(_researcher_routes(experiment), prefix="/api")
    app.include_router(_file_routes(libraries))

    @app.exception_handler(Refusal)
    def refuse(_: Request, refusal: Refusal) -> Response:
        return JSONResponse({"code": refusal.code, "detail": str(refusal)}, refusal.status)

    return app


def _researcher_routes(experiment: Experiment) -> APIRouter:
    def check_token(token: Token) -> None:
        if not secrets.compare_digest(token, experiment.database.token):
            raise Refusal(401, "unknown", "This is not the researcher's token.")

    routes = APIRouter(dependencies=[Depends(check_token)])

    @routes.get("/progress")
    def progress() -> Response:
        return JSONResponse(experiment.progress(), headers=_NO_STORE)

    @routes.get("/approvals")
    def approvals() -> Response:
        table = approvals_csv(experiment.progress()["readers"])
        return Response(table, headers=_NO_STORE, media_type="text/csv")

    @routes.get("/readers/{name}/trials")
    def trials(name: str) -> Response:
        stored = stored_trials(experiment.design, experiment.database, name)
        return JSONResponse(stored, headers=_NO_STORE)

    @routes.delete("/readers/{name}")
    def erase(name: str) -> None:
        experiment.database.erase(f"pseudonym/{name}")
        try:
            experiment.publish()
        except GazelensError as error:
            why = f"The reader was erased from the database, but is still in the study. {error}"
            raise Refusal(500, "failed", why) from error

    return routes


def _file_routes(libraries: dict[str, bytes]) -> APIRouter:
    routes = APIRouter()
    static = {file.name: file.read_bytes() for file in (files(__package__) / "static").iterdir()}
    served = static | {f"libraries/{name}": content for name, content in libraries.items()}

    @routes.get("/{path:path}")
    def page(path: str) -> Response:
        name = _PAGE_OF_PATH.get(path, path)
        if name not in served:
            raise Refusal(404, "failed", "There is no such page.")
        media_type = _MEDIA_TYPES.get(PurePosixPath(name).suffix, "application/octet-stream")
        caching = {"Cache-Control": "no-cache" if name in static else "max-age=86400"}
        return Response(served[name], headers=_SECURITY_HEADERS | caching, media_type=media_type)

    return routes
