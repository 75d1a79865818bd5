"""Making a page. Jinja escapes every value, and the headers allow no script but the application's own."""

from pathlib import Path

from fastapi.templating import Jinja2Templates

FOLDER = Path(__file__).parent
HEADERS = {
    "content-security-policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "referrer-policy": "same-origin",
    "cache-control": "no-store",
}

templates = Jinja2Templates(FOLDER / "templates")


def page(request, template, status=200, **values):
    return templates.TemplateResponse(request, template, values, status, HEADERS)
