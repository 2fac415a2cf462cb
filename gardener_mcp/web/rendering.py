"""Templates, and the one place where every value is made safe to show."""

import functools

import jinja2
from markupsafe import Markup, escape
from starlette.responses import HTMLResponse

from gardener_mcp import describe, projects
from gardener_mcp.base.paths import shorten
from gardener_mcp.entries.task_rules import is_finished
from gardener_mcp.policy.secrets import mask
from gardener_mcp.web import labels, markup
from gardener_mcp.web.forms import Done
from gardener_mcp.web.visit import Page, Visit, address


def render(page: Page, visit: Visit | None, done: Done | None = None) -> HTMLResponse:
    """The page, headed by what the write before it has to say."""
    template = _environment().get_template(f"{page.template}.html")
    html = template.render(page.values, visit=visit, done=done, now=visit and visit.context.now())
    return HTMLResponse(html, page.status)


def _showable(value: object) -> object:
    """Mask any text that a template prints, and spell out its control characters."""
    is_raw = isinstance(value, str) and not isinstance(value, Markup)
    return markup.visible(mask(str(value)).text) if is_raw else value


def _editable(text: str) -> Markup:
    """A text for a form's field. Its control characters stay, or saving would spell them out."""
    return escape(mask(text).text)


@functools.cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        finalize=_showable,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.globals |= {"address": address, "command": labels.command}
    environment.tests |= {
        "action": describe.is_action,
        "finished": is_finished,
        "iso_day": labels.is_iso_day,
        "turn": describe.is_turn,
        "verbatim": labels.is_verbatim,
    }
    environment.filters |= {
        "ago": labels.ago,
        "clip": describe.clip,
        "count": describe.count,
        "day": labels.day,
        "editable": _editable,
        "ending_label": describe.ending_label,
        "excerpt": markup.excerpt,
        "heading": labels.heading,
        "hue": labels.hue,
        "json": describe.compact_json,
        "kind": labels.kind,
        "local_time": labels.local_time,
        "marked": markup.marked,
        "message": markup.message,
        "name_list": labels.name_list,
        "number": "{:,}".format,
        "place": describe.place,
        "preview": markup.preview,
        "project_label": projects.label,
        "project_name": labels.project_name,
        "result": describe.result_of,
        "shorten": shorten,
        "size": labels.size,
        "value": labels.value,
    }
    return environment
