import pytest

from support.catalogs import arcade_tool, composio_tool

ARCADE = """Github.CreateIssue Github.GetIssue GithubApi.GetRepo Gmail.SendEmail Gmail.TrashEmail Gmail.ListEmails
    GoogleDrive.SearchFiles GoogleDocs.SearchDocuments ArcadeEngineApi.ExecuteTool PagerDuty.ListIncidents"""


COMPOSIO = [
    composio_tool("SLACK_SEND_MESSAGE", tags=["important"]),
    composio_tool("SLACK_LIST_USERS"),
    composio_tool("SLACK_OLD_SEND", is_deprecated=True, tags=["important"]),
    composio_tool("SLACKBOT_SEND_MESSAGE"),
    composio_tool("GOOGLE_ADMIN_LIST_USERS", toolkit="google_admin"),
    composio_tool("COMPOSIO_MULTI_EXECUTE_TOOL"),
]


@pytest.fixture
def shop(sandbox):
    sandbox.serve([arcade_tool(name) for name in ARCADE.split()], COMPOSIO)
    return sandbox
