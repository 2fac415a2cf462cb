"""A scripted model behind the Anthropic Messages, OpenAI Responses and Gemini APIs.

It asks for a fixed list of tool calls, one per turn, then gives a fixed reply or reports a usage
limit, and records what the client sent. It speaks just enough of each API for the client versions
named in docs/reference/clients.md. drive.py shows how to use it.
"""

import contextlib
import json
import re
import threading
import uuid
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

# Requests without tools are the client's own chores, such as naming the session.
SIDE_REPLY = "OK"

# A tool whose name starts so is the client's own. All others are the MCP server's.
BUILT_IN = "client:"

# The keys under which the three APIs nest the text of a request.
TEXT_KEYS = {
    "system",
    "instructions",
    "systemInstruction",
    "messages",
    "input",
    "contents",
    "content",
    "parts",
    "text",
}


class UsageLimitError(Exception):
    """The model has no more to give today."""


@dataclass
class Script:
    """What the model will say in one conversation, and what it has seen so far."""

    server: str
    calls: list
    reply: str
    hits_limit: bool = False
    """Whether a usage limit comes in place of the reply."""
    results: list = field(default_factory=list)
    requests: list = field(default_factory=list)
    """The text of each main request."""

    def next_call(self, request, results):
        """Record a main request; return the next [tool, arguments], or None at the end."""
        self.requests.append(text_of(request))
        # Clients may shorten old results later, so keep each as it first arrived.
        self.results += results[len(self.results) :]
        if len(self.results) < len(self.calls):
            return self.calls[len(self.results)]
        if self.hits_limit:
            raise UsageLimitError
        return None

    def name_of(self, tool, pattern):
        """What a client calls a tool, given its pattern for those of MCP servers."""
        if tool.startswith(BUILT_IN):
            return tool.removeprefix(BUILT_IN)
        return pattern.format(server=self.server, tool=tool)


def text_of(value):
    """All the text in a request or a part of one; tool definitions appear as JSON."""
    if isinstance(value, str):
        return value
    pieces = []
    if isinstance(value, list):
        pieces = [text_of(item) for item in value]
    elif isinstance(value, dict):
        for key, item in value.items():
            if key == "tools":
                pieces.append(json.dumps(item, ensure_ascii=False))
            elif key in TEXT_KEYS:
                pieces.append(text_of(item))
    return "\n".join(piece for piece in pieces if piece)


def new_id(prefix):
    return f"{prefix}_{uuid.uuid4().hex}"


# Claude Code: Anthropic Messages


def anthropic_events(script, request):
    block = anthropic_block(script, request)
    if block["type"] == "tool_use":
        start = {**block, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        stop_reason = "tool_use"
    else:
        start = {**block, "text": ""}
        delta = {"type": "text_delta", "text": block["text"]}
        stop_reason = "end_turn"
    message = {
        "id": new_id("msg"),
        "type": "message",
        "role": "assistant",
        "model": request["model"],
        "content": [],
        "stop_reason": None,
        "usage": {"input_tokens": 10, "output_tokens": 1},
    }
    return [
        {"type": "message_start", "message": message},
        {"type": "content_block_start", "index": 0, "content_block": start},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {
            "type": "message_delta",
            "delta": {"stop_reason": stop_reason},
            "usage": {"output_tokens": 5},
        },
        {"type": "message_stop"},
    ]


def anthropic_block(script, request):
    offered = {tool["name"] for tool in request.get("tools", [])}
    if not offered:
        return {"type": "text", "text": SIDE_REPLY}
    blocks = [
        block
        for message in request["messages"]
        if isinstance(message["content"], list)
        for block in message["content"]
    ]
    searches = {block["id"] for block in blocks if block.get("name") == "ToolSearch"}
    results = [
        text_of(block)
        for block in blocks
        if block["type"] == "tool_result" and block["tool_use_id"] not in searches
    ]
    call = script.next_call(request, results)
    if call is None:
        return {"type": "text", "text": script.reply}

    pattern = "mcp__{server}__{tool}"
    name, arguments = script.name_of(call[0], pattern), call[1]
    if "ToolSearch" in offered and not searches:
        # Claude Code holds MCP schemas back until the model asks for them.
        wanted = sorted({script.name_of(tool, pattern) for tool, _ in script.calls})
        name = "ToolSearch"
        arguments = {"query": "select:" + ",".join(wanted), "max_results": len(wanted)}
    return {"type": "tool_use", "id": new_id("toolu"), "name": name, "input": arguments}


# Codex: OpenAI Responses, in code mode (the model calls MCP tools from JavaScript)


def openai_events(script, request):
    results = [
        openai_result(item["output"])
        for item in request["input"]
        if item.get("type") == "custom_tool_call_output"
    ]
    call = script.next_call(request, results)
    if call is None:
        item = {
            "type": "message",
            "id": new_id("msg"),
            "role": "assistant",
            "content": [{"type": "output_text", "text": script.reply}],
        }
    else:
        name = re.sub(r"\W", "_", script.name_of(call[0], "mcp__{server}__{tool}"))
        item = {
            "type": "custom_tool_call",
            "id": new_id("ctc"),
            "call_id": new_id("call"),
            "name": "exec",
            # Without the pragma, a slow call would be handed back unfinished.
            "input": (
                '// @exec: {"yield_time_ms": 600000}\n'
                f"const result = await tools.{name}({json.dumps(call[1])});\n"
                "for (const part of result.content ?? [result]) text(part.text ?? part);"
            ),
        }
    response = {"id": new_id("resp")}
    usage = {"input_tokens": 10, "output_tokens": 5, "total_tokens": 15}
    return [
        {"type": "response.created", "response": response},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {**response, "usage": usage}},
    ]


def openai_result(output):
    """The script's output without Codex's timing header."""
    header = r"\AScript completed\nWall time .*\nOutput:\n\n?"
    return re.sub(header, "", text_of(output))


# Gemini CLI: generateContent


def gemini_response(script, request):
    return {
        "candidates": [
            {
                "content": {"role": "model", "parts": [gemini_part(script, request)]},
                "finishReason": "STOP",
            }
        ],
        "usageMetadata": {
            "promptTokenCount": 10,
            "candidatesTokenCount": 5,
            "totalTokenCount": 15,
        },
    }


def gemini_part(script, request):
    if not any(tool.get("functionDeclarations") for tool in request.get("tools", [])):
        return {"text": SIDE_REPLY}
    results = [
        gemini_result(part["functionResponse"]["response"])
        for content in request["contents"]
        for part in content["parts"]
        if "functionResponse" in part
    ]
    call = script.next_call(request, results)
    if call is None:
        return {"text": script.reply}
    name = script.name_of(call[0], "mcp_{server}_{tool}")
    return {"functionCall": {"name": name, "args": call[1]}}


def gemini_result(response):
    """The tool's text without Gemini's wrapping; Gemini's own errors stay as they are."""
    text = response.get("error") or response.get("output", "")
    if framed := re.fullmatch(r"<untrusted_context>\n(.*)\n</untrusted_context>", text, re.S):
        return framed[1]
    # An error result is quoted as JSON, after a copy of the call's arguments.
    if quoted := re.fullmatch(r'MCP tool .* with response: (\[\{"functionResponse".*)', text):
        with contextlib.suppress(ValueError):
            parts = json.loads(quoted[1])
            return text_of([part["functionResponse"]["response"] for part in parts])
    return text


# HTTP


class Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.send("", "text/plain")

    def do_GET(self):
        self.send_error(404)

    def do_POST(self):
        try:
            self.play_script()
        except UsageLimitError:
            # Codex goes by the type. Gemini gives up if it is told to wait for long.
            error = {"type": "usage_limit_reached", "message": "Limit hit. Please retry in 9000s."}
            self.send(json.dumps({"type": "error", "error": error}), "application/json", 429)

    def play_script(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = json.loads(body or "{}")
        script = self.server.script
        path = self.path.partition("?")[0]
        if path.endswith("/messages"):
            self.send_events(anthropic_events(script, request))
        elif path.endswith("/count_tokens"):
            self.send_json({"input_tokens": len(body) // 4})
        elif path.endswith("/responses"):
            self.send_events(openai_events(script, request))
        elif path.endswith(":streamGenerateContent"):
            self.send_events([gemini_response(script, request)])
        elif path.endswith(":generateContent"):
            self.send_json(gemini_response(script, request))
        elif path.endswith(":countTokens"):
            self.send_json({"totalTokens": len(body) // 4})
        else:
            self.send_error(404)

    def send_events(self, events):
        stream = ""
        for event in events:
            if "type" in event:
                stream += f"event: {event['type']}\n"
            stream += f"data: {json.dumps(event)}\n\n"
        self.send(stream, "text/event-stream")

    def send_json(self, value):
        self.send(json.dumps(value), "application/json")

    def send(self, text, content_type, status=200):
        body = text.encode("utf-8")
        self.send_response(status)
        self.send_header("X-Should-Retry", "false")  # Or Claude Code would, for minutes.
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *args):
        """Stay quiet."""


@contextlib.contextmanager
def serve(script):
    """Play the script on a free loopback port, and yield the base URL."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.script = script
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
