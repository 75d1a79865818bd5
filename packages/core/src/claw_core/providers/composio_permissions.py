"""Which permission a scoped key needs for each request. Composio's refusal may say only that the key is invalid."""

#: The dashboard's name for each area, by the start of a path. The first that fits counts.
_AREAS = {
    "/tools/execute": "Tool execution",
    "/files": "Tool execution",
    "/toolkits": "Toolkits",
    "/tools": "Tools",
    "/auth_configs": "Auth configs",
    "/connected_accounts": "Connected accounts",
    "/trigger": "Triggers",
    "/webhook": "Webhooks",
}


def needed_permission(method: str, path: str) -> str | None:
    area = next((name for start, name in _AREAS.items() if path.startswith(start)), None)
    access = "read" if method == "GET" else "write"
    return f'{access} access to "{area}"' if area else None
