"""The dashboard's addresses. All of them only read."""

import functools
import secrets
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from flask import Flask, Response, abort, request
from werkzeug.exceptions import HTTPException, SecurityError

from trimtab.dashboard import pages, trials
from trimtab.dashboard.watching import Follower, Watch
from trimtab.exceptions import StudyNotFoundError, TrimtabError
from trimtab.history import History
from trimtab.logging import printable
from trimtab.storage import Storage
from trimtab.visualization import progress
from trimtab.visualization.answer import advice_html
from trimtab.visualization.drawing import Sketch
from trimtab.visualization.markup import asset, joined, sketch_json
from trimtab.visualization.panels import POINTS

_MOST_COMPARED = 20
_HEADERS = {
    # Plotly sets styles in place, and compiles functions for its WebGL plots.
    "Content-Security-Policy": "default-src 'none'; script-src 'self' 'unsafe-eval'; style-src 'self' 'unsafe-inline'; "
    "img-src data: blob:; connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


def create_app(storage: Storage) -> Flask:
    app, watch = Flask(__name__), Watch(storage)
    # Another site's name can be pointed at this machine. Its pages would then give that name as the host.
    app.config["TRUSTED_HOSTS"] = ["127.0.0.1", "localhost"]
    launch, read_asset = secrets.token_hex(4), functools.cache(asset)

    def unless_seen(version: str, make: Callable[[], str], kind: str = "text/html") -> Response:
        """Nothing is worked out for a page that is up to date."""
        mark = f"{launch}-{version}"
        response = Response(status=304) if mark in request.if_none_match else Response(make(), mimetype=kind)
        response.set_etag(mark)
        return response

    def panel_response(version: str, make: Callable[[], tuple[Sketch | None, Any]]) -> Response:
        def body() -> str:
            figure, content = make()
            return sketch_json({"figure": figure, "html": joined(content)})

        return unless_seen(version, body, "application/json")

    def compared() -> tuple[list[Follower], int]:
        ids = sorted(set(request.args.getlist("study", type=int)))
        if not 0 < len(ids) <= _MOST_COMPARED:
            abort(400, f"Tick from 1 to {_MOST_COMPARED} studies to compare.")
        return [watch.study(study_id) for study_id in ids], max(request.args.get("objective", 0, type=int), 0)

    @app.get("/")
    def study_list() -> str:
        return pages.study_list(str(storage), watch.studies())

    @app.get("/studies/<int:study_id>")
    def overview(study_id: int) -> Response:
        study = watch.study(study_id)
        if request.headers.get("Sec-Fetch-Dest") == "document" and study.is_far_behind():
            return Response(pages.overview_to_come(study))
        with study.view() as view:
            return unless_seen(study.version, lambda: pages.overview(study, view))

    @app.get("/studies/<int:study_id>/panels/<key>")
    def panel(study_id: int, key: str) -> Response:
        with (study := watch.study(study_id)).view() as view:
            known = view.panels().get(key)
            if known is None and not (key == "advice" and view.is_advised):
                abort(404, "This study has no such plot.")
            if known and known.quick:
                return panel_response(study.version, known.draw)
        with (study := watch.study(study_id, quick=False)).view() as view:
            draw = view.panels()[key].draw if known else lambda: (None, advice_html(view.advice))
            return panel_response(study.version, draw)

    @app.get("/studies/<int:study_id>/trials")
    def trial_table(study_id: int) -> Response:
        given = request.args
        choices = given.get("sort", ""), given.get("order", "desc"), given.get("filter", ""), given.get("page", 1, int)
        with (study := watch.study(study_id)).view() as view:
            return unless_seen(study.version, lambda: trials.trial_table(study, view.history, *choices))

    @app.get("/studies/<int:study_id>/trials/<int:number>")
    def trial_page(study_id: int, number: int) -> Response:
        with (study := watch.study(study_id)).view() as view:
            _require_trial(view.history, number)
            return unless_seen(study.version, lambda: trials.trial_page(study, view.history, number))

    @app.get("/studies/<int:study_id>/trials/<int:number>/curve")
    def trial_curve(study_id: int, number: int) -> Response:
        with (study := watch.study(study_id)).view() as view:
            _require_trial(view.history, number)
            return panel_response(study.version, lambda: (progress.curves_sketch(view.history, None, [number]), None))

    @app.get("/compare")
    def comparison() -> str:
        return pages.comparison(*compared())

    @app.get("/compare/<any(history, edf):key>")
    def comparison_panel(key: str) -> Response:
        studies, objective = compared()
        with ExitStack() as stack:  # in the order of their ids, so that two requests cannot wait for each other
            views = [(study.name, stack.enter_context(study.view())) for study in studies]

            def draw() -> tuple[Sketch, None]:
                named = [(name, v.results(objective)) for name, v in views if objective < len(v.history.directions)]
                plot = progress.histories_sketch if key == "history" else progress.edf_sketch
                return plot(named, 2 * POINTS // len(views)), None

            return panel_response("-".join(study.version for study in studies), draw)

    @app.get("/assets/<any('plotly.js', 'draw.js', 'page.css'):name>")
    def shared_asset(name: str) -> Response:
        return unless_seen("asset", lambda: read_asset(name), "text/css" if name.endswith("css") else "text/javascript")

    @app.errorhandler(TrimtabError)
    def storage_problem(error: TrimtabError) -> tuple[str, int]:
        return pages.problem_page(printable(error)), 404 if isinstance(error, StudyNotFoundError) else 503

    @app.errorhandler(HTTPException)
    def request_problem(error: HTTPException) -> tuple[str, int]:
        message = (
            "Open the dashboard as 127.0.0.1 or localhost." if isinstance(error, SecurityError) else error.description
        )
        return pages.problem_page(message or ""), error.code or 500

    @app.after_request
    def protect(response: Response) -> Response:
        response.headers.update(_HEADERS | {"Cache-Control": "no-cache"})
        return response

    return app


def _require_trial(history: History, number: int) -> None:
    if number >= len(history):
        abort(404, f"The study has no trial {number}.")
