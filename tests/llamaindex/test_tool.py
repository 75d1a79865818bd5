import json
import subprocess
import sys

from llama_index.core.agent.workflow import FunctionAgent
from llama_index.core.llms import ImageBlock
from llama_index.llms.openai.utils import to_openai_responses_message_dict
from workflows import Context

from claw_core import Toolbox
from claw_llamaindex import ClawToolSpec, supervise
from claw_llamaindex.testing import ScriptedModel
from support.catalogs import USER
from support.harness import call
from support.mirror import WAV, encoded, media, png, result, text


async def test_an_image_is_a_block_that_a_saved_context_keeps(mirror):
    image = png()
    answer = result(text("The chart."), media(image), media(WAV, "audio", "audio/wav"))
    tools = ClawToolSpec(Toolbox(mirror.over("stdio"), user_id=USER)).to_tool_list()
    model = ScriptedModel([call("mcp_mirror_get_result", **answer), "Seen."])
    agent = supervise(FunctionAgent(llm=model, tools=tools))
    context = Context(agent)

    output = (await agent.run("Get the chart.", ctx=context)).tool_calls[0].tool_output

    assert output.raw_output[0] == "The chart." and output.claw_content[2]["base64"] == encoded(WAV)
    restored = context
    for _ in range(2):
        restored = Context.from_dict(agent, json.loads(json.dumps(restored.to_dict())))
    (message,) = (m for m in await (await restored.store.get("memory")).aget_all() if m.role == "tool")
    (block,) = message.blocks[1:]
    assert isinstance(block, ImageBlock) and block.resolve_image().read() == image
    sent = json.dumps(to_openai_responses_message_dict(message))
    assert sent.count(encoded(image)) == 1 and encoded(WAV) not in sent


def test_llamaindex_is_left_alone_until_a_toolbox_can_give_images():
    program = """
from llama_index.core.memory import ChatMemoryBuffer
original = ChatMemoryBuffer.to_dict

from claw_core import Arcade, Mcp, Toolbox
from claw_llamaindex import ClawToolSpec

server = Mcp("notes", "http://127.0.0.1:9/mcp")
ClawToolSpec(Toolbox(Arcade(api_key="none", base_url="http://127.0.0.1:9")))
ClawToolSpec(Toolbox(server, max_result_images=0))
assert ChatMemoryBuffer.to_dict is original
ClawToolSpec(Toolbox(server))
assert ChatMemoryBuffer.to_dict is not original
"""
    subprocess.run([sys.executable, "-c", program], check=True, timeout=120)
