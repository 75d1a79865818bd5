"""The console: a web app in which people answer approvals and see what their agents did."""

from claw_core.errors import ClawError

try:
    from claw_core.web.app import create_app
    from claw_core.web.local import serve
    from claw_core.web.viewer import Viewer
except ModuleNotFoundError as error:
    raise ClawError(
        f'The console needs the {error.name} package. Install claw-core with its web extra: "claw-core[web]".'
    ) from error

__all__ = ["Viewer", "create_app", "serve"]
