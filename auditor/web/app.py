"""What holds for every request: who may ask, what browsers may do, and how faults are told."""

import logging
import traceback

from flask import Flask, Response, request
from werkzeug.exceptions import HTTPException
from werkzeug.middleware.dispatcher import DispatcherMiddleware

from auditor.errors import AuditorError, NotFoundError, StoreError
from auditor.reports.letterhead import Letterhead
from auditor.store.database import Database
from auditor.web.access import Access
from auditor.web.routes import ROUTES
from auditor.web.site import Page, Site, page
from auditor.web.wording import in_form_words

log = logging.getLogger(__name__)

_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "form-action 'self'; frame-ancestors 'none'; base-uri 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


def create_app(database: Database, access: Access, firm: Letterhead) -> Flask:
    app = Flask(__name__, static_folder=None)
    app.extensions["auditor"] = Site(database, firm)
    for place, (path, view) in ROUTES.items():
        app.add_url_rule(path, place, view)
    app.register_error_handler(HTTPException, _refused)
    app.register_error_handler(AuditorError, _bad_input)
    app.register_error_handler(Exception, _failed)
    app.before_request(lambda: access.check(request))
    app.after_request(_finish)
    if access.root:  # What lies outside it reaches the same app, to be refused.
        mounted = DispatcherMiddleware(app.wsgi_app, {access.root: app.wsgi_app})
        app.wsgi_app = mounted  # type: ignore[method-assign]
    return app


def _finish(response: Response) -> Response:
    # The page's name, because its address may name a record.
    log.info("%d %s", response.status_code, request.endpoint or "(no such page)")
    response.headers.update(_HEADERS)
    return response


def _refused(error: HTTPException) -> Response:
    """Someone who is kept out is not shown even the firm's name."""
    response = Response(error.description, error.code, error.get_headers())
    if error.code == 404:
        response.set_data(_error_page("There is no such page."))
    else:
        response.mimetype = "text/plain"
    return response


def _bad_input(error: AuditorError) -> Page:
    status = {NotFoundError: 404, StoreError: 503}.get(type(error), 400)
    return _error_page(in_form_words(error)), status


def _failed(error: Exception) -> Page:
    """Logs where it happened, but not the message, which may quote a record."""
    log.error("%s at\n%s", type(error).__name__, "".join(traceback.format_tb(error.__traceback__)))
    return _error_page("This page failed. The server's log says where."), 500


def _error_page(message: str) -> str:
    return page("error", message=message)[0]
