"""Showing values on a page, so that other people's text stays text."""

from datetime import UTC, datetime
from itertools import groupby

from markupsafe import Markup, escape

from claw_core.text import visible


def as_text(value: object) -> object:
    """Spell out hidden characters. Jinja passes every value through this, and then escapes its markup."""
    return value if isinstance(value, Markup) else visible(str(value))


def is_hidden(character: str) -> bool:
    return visible(character, keep_lines=True) != character


def has_hidden(text: str) -> bool:
    return any(map(is_hidden, set(text)))


def marked(text: str) -> Markup:
    """Keep a text's lines, and mark each escape, so that it cannot be mistaken for the same letters typed out."""
    hidden = set(filter(is_hidden, set(text)))
    if not hidden:
        return escape(text)
    parts = []
    for are_hidden, characters in groupby(text, hidden.__contains__):
        run = "".join(characters)
        parts.append(Markup("<mark>{}</mark>").format(visible(run)) if are_hidden else escape(run))
    return Markup().join(parts)


def moment(seconds: float, style: str = "relative") -> Markup:
    """Give a time in UTC. The page's script puts it in the viewer's own terms, in this style."""
    when = datetime.fromtimestamp(seconds, UTC)
    text = when.strftime("%H:%M:%S" if style == "clock" else "%Y-%m-%d %H:%M UTC")
    element = Markup('<time datetime="{}" data-style="{}">{}</time>')
    return element.format(when.isoformat(timespec="seconds"), style, text)


def amount(number: float) -> str:
    return f"{number:,.6f}".rstrip("0").removesuffix(".")
