import pytest
from langchain_tests.integration_tests import ToolsIntegrationTests
from langchain_tests.unit_tests import ToolsUnitTests

from claw_core import Toolbox
from claw_langchain import ClawToolkit
from support.catalogs import MAIL, USER


class SendEmail:
    @pytest.fixture(autouse=True)
    def _load(self, granted):
        toolbox = Toolbox(granted.arcade(), allow=["Gmail.SendEmail"], user_id=USER)
        (self._tool,) = ClawToolkit(toolbox).get_tools()

    @property
    def tool_constructor(self):
        return self._tool

    @property
    def tool_invoke_params_example(self):
        return MAIL


class TestUnit(SendEmail, ToolsUnitTests):
    pass


class TestIntegration(SendEmail, ToolsIntegrationTests):
    pass
