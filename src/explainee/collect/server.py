"""The study's web application: what participants may do, and the guards around it."""

import asyncio
import hashlib
import ipaddress
import logging
import mimetypes
import re
import time
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from secrets import compare_digest

from pydantic import BaseModel, ConfigDict, ValidationError
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import BaseRoute, Route

from explainee.collect.committing import Committer
from explainee.collect.key import Answer, Key
from explainee.collect.schedules import DRAWING
from explainee.collect.store import Id, Recruitment, Store
from explainee.collect.text import UNFINISHED_CONSENT
from explainee.errors import InputError

MOST_BYTES, MOST_SECONDS = 400_000, 60  # of a request's body
JOINS_A_MINUTE = 600  # from one address, which a whole campus may share
REQUESTS_A_MINUTE = 600  # from one participant
SPARE_PLACES = 2000  # beyond five times the planned number of people
BEARER = re.compile(r"Bearer ([0-9a-f]{32})")
HEADERS = [
    (
        "Content-Security-Policy",
        "default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline'; "
        "base-uri 'none'; frame-ancestors 'none'",
    ),
    ("X-Content-Type-Options", "nosniff"),
    ("Referrer-Policy", "no-referrer"),
]


class Joining(BaseModel):
    model_config = ConfigDict(extra="forbid")
    task: Id = ""
    recruitment: Recruitment = Recruitment()
    scripted: bool = False


class Rate:
    """At most so many in each minute of the clock."""

    def __init__(self, most: int) -> None:
        self._most, self._minute, self._counts = most, 0, Counter[str]()

    def check(self, who: str) -> None:
        minute, second = divmod(int(time.monotonic()), 60)
        if minute != self._minute:
            self._minute, self._counts = minute, Counter()
        if self._counts[who] >= self._most:
            raise HTTPException(429, "Too many requests.", {"Retry-After": str(60 - second)})

    def count(self, who: str) -> None:
        self.check(who)
        self._counts[who] += 1


def address(request: Request) -> str:
    return request.client.host if request.client else ""


def _is_local(request: Request) -> bool:
    """A request through a proxy is not, even if the proxy runs on this machine."""
    is_forwarded = "x-forwarded-for" in request.headers or "forwarded" in request.headers
    return not is_forwarded and ipaddress.ip_address(address(request)).is_loopback


class Study:
    """A browser makes up a secret and sends it with each request. Only its hash is kept."""

    def __init__(self, key: Key, store: Store, on_first: Callable[[], None], is_open: bool) -> None:
        """Unless the study `is_open`, only anonymous visitors from this machine can join."""
        self._is_open = is_open
        self._key, self._store, self._on_first = key, store, on_first
        self._durably = Committer(store).durably
        self._strangers, self._members = Rate(JOINS_A_MINUTE), Rate(REQUESTS_A_MINUTE)

    async def join(self, request: Request) -> Response:
        self._strangers.count(address(request))
        code, joining = _code(request), await _body(request, Joining)
        key, store, draws = self._key, self._store, bool(joining.task)
        if draws and not compare_digest(joining.task.encode(), key.drawers_task.encode()):
            raise HTTPException(404, "There is no such task.")
        is_recruited = bool(joining.recruitment.id) or not _is_local(request)
        if is_recruited and not self._is_open and not store.list_of(code):
            logging.getLogger("uvicorn.error").warning(
                f"A participant was refused. {UNFINISHED_CONSENT}"
            )
            raise HTTPException(
                410, "The study is not open, because its consent page is unfinished."
            )
        if not store.count():
            self._on_first()

        def enrol() -> str | HTTPException:
            if known := store.list_of(code):
                return known
            if store.count() >= 5 * len(key.lists) + SPARE_PLACES:
                return HTTPException(410, "The study is full.")
            if not store.claim(code, joining.recruitment):
                return HTTPException(409, "That id has already joined.")
            name = store.least_held(key.lists_of(draws))
            store.enrol(code, key, name, joining.scripted)
            return name

        name = await self._durably(enrol)
        if isinstance(name, HTTPException):
            raise name
        return JSONResponse({"list": self._current(code, name), "answered": store.answered(code)})

    async def answer(self, request: Request) -> Response:
        code, name = self._member(request)
        try:
            meaning = self._key.meaning(name, await _body(request, Answer))
        except InputError as error:
            raise HTTPException(422, str(error)) from None
        await self._durably(lambda: self._store.save(code, meaning))
        return JSONResponse({"saved": meaning.step})

    async def finish(self, request: Request) -> Response:
        code, name = self._member(request)
        (arm, steps), links = self._key.lists[name], self._key.completion
        if len(self._store.answered(code)) < len(steps):
            raise HTTPException(422, "Some answers are not saved yet.")
        return JSONResponse({"link": links.drawing if arm == DRAWING else links.guessing})

    def _member(self, request: Request) -> tuple[str, str]:
        name = self._store.list_of(code := _code(request))
        if not name:
            self._strangers.count(address(request))
            raise HTTPException(401, "Join first.")
        self._members.count(code)
        return code, self._current(code, name)

    def _current(self, code: str, name: str) -> str:
        if self._store.is_withdrawn(code):
            raise HTTPException(410, "You have withdrawn from the study.")
        if name not in self._key.lists:
            raise HTTPException(410, "The study has changed since you began.")
        return name


def _code(request: Request) -> str:
    if not (found := BEARER.fullmatch(request.headers.get("authorization", ""))):
        raise HTTPException(401, "Send a secret of 32 hexadecimal digits.")
    return hashlib.sha256(found[1].encode()).hexdigest()


async def _body[Body: BaseModel](request: Request, kind: type[Body]) -> Body:
    try:
        async with asyncio.timeout(MOST_SECONDS):
            return kind.model_validate_json(await request.body())
    except ValidationError as error:
        fault = error.errors(include_input=False)[0]
        raise HTTPException(422, f"{fault['type']}: {fault['msg']}") from None
    except TimeoutError, ClientDisconnect:
        raise HTTPException(408, "The request did not arrive whole.") from None


def site_route(site: Path) -> Route:
    """Serve the site from memory."""
    files = {p.relative_to(site).as_posix(): p.read_bytes() for p in site.rglob("*") if p.is_file()}

    async def file(request: Request) -> Response:
        name = request.path_params["name"] or "index.html"
        if name not in files:
            raise HTTPException(404)
        # A picture's name changes with its content.
        caching = "private, max-age=86400" if name.startswith("pictures/") else "no-cache"
        kind = mimetypes.guess_type(name)[0]
        return Response(files[name], headers={"Cache-Control": caching}, media_type=kind)

    return Route("/{name:path}", file)


def application(study: Study, site: Path, researchers: Sequence[BaseRoute]) -> Starlette:
    actions = study.join, study.answer, study.finish
    api = [Route(f"/api/{action.__name__}", action, methods=["POST"]) for action in actions]
    return Starlette(routes=[*api, *researchers, site_route(site)], max_body_size=MOST_BYTES)
