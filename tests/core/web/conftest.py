from support.console import browse, chromium, console, start_console  # noqa: F401
