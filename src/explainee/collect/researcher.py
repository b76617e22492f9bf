"""The pages that only the researcher may see: progress, and the export."""

import io
import secrets
from base64 import b64encode
from collections import Counter
from contextlib import closing
from pathlib import Path

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route

from explainee.collect.exporting import TABLES, progress_table
from explainee.collect.key import Key
from explainee.collect.server import Rate, address
from explainee.collect.store import Store
from explainee.files.atomic import whole
from explainee.files.tables import write_csv
from explainee.report.html import templates

USER, PASSWORD_FILE = "researcher", "password.txt"
FAILURES_A_MINUTE = 20
PRIVATE = {"Cache-Control": "no-store"}


def password_of(folder: Path) -> str:
    path = folder / PASSWORD_FILE
    if not (path.exists() and path.read_text().strip()):
        with whole(path) as partial:
            partial.touch(0o600)
            partial.write_text(secrets.token_urlsafe(18))
    return path.read_text().strip()


def researcher_routes(key: Key, folder: Path) -> list[Route]:
    expected = b"Basic " + b64encode(f"{USER}:{password_of(folder)}".encode())
    failures, planned = Rate(FAILURES_A_MINUTE), Counter(one.arm for one in key.lists.values())

    def content(name: str) -> Response:
        with closing(Store(folder)) as store:
            if not name:
                page = templates().get_template("progress.html")
                arms = progress_table(store, planned).to_dict("records")
                return HTMLResponse(page.render(key=key, arms=arms, tables=TABLES), headers=PRIVATE)
            write_csv(TABLES[name](store), table := io.BytesIO())
        return Response(table.getvalue(), headers=PRIVATE, media_type="text/csv")

    async def guarded(request: Request) -> Response:
        failures.check(address(request))
        if not secrets.compare_digest(request.headers.get("authorization", "").encode(), expected):
            failures.count(address(request))
            raise HTTPException(401, headers={"WWW-Authenticate": f'Basic realm="{USER}"'})
        name = request.path_params.get("name", "")
        if name and name not in TABLES:
            raise HTTPException(404)
        return await run_in_threadpool(content, name)

    return [Route(f"/{USER}", guarded), Route(f"/{USER}-{{name}}.csv", guarded)]
