"""Each framework's real client for each model provider, pointed at a loopback server that keeps the requests."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from agents import Agent, OpenAIChatCompletionsModel, OpenAIResponsesModel
from langchain.agents import create_agent
from langchain_anthropic import ChatAnthropic
from langchain_google_genai import ChatGoogleGenerativeAI
from langchain_openai import ChatOpenAI
from llama_index.llms.anthropic import Anthropic
from llama_index.llms.google_genai import GoogleGenAI
from llama_index.llms.openai import OpenAI
from openai import AsyncOpenAI
from pydantic_ai.models.anthropic import AnthropicModel
from pydantic_ai.models.google import GoogleModel
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.anthropic import AnthropicProvider
from pydantic_ai.providers.google import GoogleProvider
from pydantic_ai.providers.openai import OpenAIProvider

from claw_langchain import ClawToolkit, SupervisionMiddleware
from claw_llamaindex import ClawToolSpec
from claw_openai_agents import Runner, supervise
from support.openai_agents_harness import OpenAIAgents
from support.pydantic_ai_harness import PydanticAI, send_tools

# For older Claude models LlamaIndex passes a temperature, which anthropic 2.25 no longer takes.
CLAUDE, GEMINI, GPT = "claude-opus-4-7", "gemini-2.5-flash", "gpt-4o"
#: The most that OpenAI takes in one request.
TOOLS_IN_A_REQUEST = 128

MODELS = {
    ("langchain", "openai"): lambda url: ChatOpenAI(model=GPT, base_url=url, api_key="none", max_retries=0),
    ("langchain", "anthropic"): lambda url: ChatAnthropic(
        model=CLAUDE, base_url=url, api_key="none", max_retries=0, max_tokens=100
    ),
    ("langchain", "gemini"): lambda url: ChatGoogleGenerativeAI(
        model=GEMINI, base_url=url, api_key="none", max_retries=1, vertexai=False
    ),
    ("llamaindex", "openai"): lambda url: OpenAI(GPT, api_base=url, api_key="none", max_retries=0),
    ("llamaindex", "anthropic"): lambda url: Anthropic(CLAUDE, base_url=url, api_key="none", max_retries=0),
    ("llamaindex", "gemini"): lambda url: GoogleGenAI(
        GEMINI, api_key="none", http_options={"base_url": url}, max_tokens=100, context_window=1_000_000
    ),
    ("openai-agents", "openai"): lambda url: OpenAIChatCompletionsModel(GPT, _openai_client(url)),
    ("openai-agents", "responses"): lambda url: OpenAIResponsesModel(GPT, _openai_client(url)),
    ("pydantic-ai", "openai"): lambda url: OpenAIChatModel(GPT, provider=OpenAIProvider(url, api_key="none")),
    ("pydantic-ai", "anthropic"): lambda url: AnthropicModel(
        CLAUDE, provider=AnthropicProvider(base_url=url, api_key="none"), settings={"max_tokens": 100}
    ),
    ("pydantic-ai", "gemini"): lambda url: GoogleModel(
        GEMINI, provider=GoogleProvider(base_url=url, api_key="none")
    ),
}

#: By framework: makes a toolbox's tools, and sends some of them to a model of `MODELS`.
SENDERS = {
    "langchain": (
        lambda toolbox: ClawToolkit(toolbox).get_tools(),
        lambda model, tools: model.bind_tools(tools).invoke("Hello."),
    ),
    "llamaindex": (
        lambda toolbox: ClawToolSpec(toolbox).to_tool_list(),
        lambda model, tools: model.chat_with_tools(tools, "Hello."),
    ),
    "openai-agents": (
        OpenAIAgents().tools,
        lambda model, tools: Runner.run_sync(supervise(Agent("worker", model=model, tools=tools)), "Hello."),
    ),
    "pydantic-ai": (PydanticAI().tools, send_tools),
}

_REPLIES = {
    "responses": {
        "id": "resp_1",
        "output": [
            {
                "type": "message",
                "id": "msg_1",
                "role": "assistant",
                "status": "completed",
                "content": [{"type": "output_text", "text": "Hi.", "annotations": []}],
            }
        ],
    },
    "openai": {
        "id": "1",
        "object": "chat.completion",
        "created": 0,
        "model": GPT,
        "choices": [
            {"index": 0, "message": {"role": "assistant", "content": "Hi."}, "finish_reason": "stop"}
        ],
    },
    "anthropic": {
        "id": "1",
        "type": "message",
        "role": "assistant",
        "model": CLAUDE,
        "content": [{"type": "text", "text": "Hi."}],
        "stop_reason": "end_turn",
        "usage": {"input_tokens": 1, "output_tokens": 1},
    },
    "gemini": {
        "candidates": [{"content": {"role": "model", "parts": [{"text": "Hi."}]}, "finishReason": "STOP"}]
    },
}


def _openai_client(url):
    return AsyncOpenAI(base_url=url, api_key="none", max_retries=0)


@contextmanager
def _provider_server(provider):
    bodies = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            bodies.append(json.loads(self.rfile.read(int(self.headers["content-length"]))))
            self.send_response(200)
            self.send_header("content-type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(_REPLIES[provider]).encode())

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", bodies
        finally:
            server.shutdown()


def _send_through_middleware(model, tools):
    create_agent(model, tools, middleware=[SupervisionMiddleware()]).invoke({"messages": "Hello."})


def declarations_sent(framework, provider, toolbox, *, with_middleware=False):
    """What the client puts on the wire for each tool of the toolbox, in order."""
    tools_of, send = SENDERS[framework]
    if with_middleware:
        send = _send_through_middleware
    tools = tools_of(toolbox)
    with _provider_server(provider) as (url, bodies):
        model = MODELS[framework, provider](url)
        for start in range(0, len(tools), TOOLS_IN_A_REQUEST):
            send(model, tools[start : start + TOOLS_IN_A_REQUEST])
    sent = [tool for body in bodies for tool in body["tools"]]
    if provider == "responses":
        return [{key: value for key, value in tool.items() if key != "type"} for tool in sent]
    if provider == "gemini":
        return [declaration for tool in sent for declaration in tool["functionDeclarations"]]
    return [tool["function"] for tool in sent] if provider == "openai" else sent
