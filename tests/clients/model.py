"""A mock model on loopback. It keeps each request, and streams a reply in the API of its path."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

REPLY = "Noted."


def chat_completions(tool_call):
    delta = {"tool_calls": [tool_call]} if tool_call else {"content": REPLY}
    for choice in [{"delta": {"role": "assistant", **delta}},
                   {"delta": {}, "finish_reason": "tool_calls" if tool_call else "stop"}]:
        yield {"id": "1", "object": "chat.completion.chunk", "created": 1, "model": "m",
               "choices": [{"index": 0, **choice}]}


def anthropic_messages(tool_call):
    block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": REPLY}
    if tool_call:
        call = tool_call["function"]
        block = {"type": "tool_use", "id": tool_call["id"], "name": call["name"], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": call["arguments"]}
    usage = {"input_tokens": 1, "output_tokens": 1}
    yield {"type": "message_start", "message": {
        "id": "1", "type": "message", "role": "assistant", "model": "m", "content": [],
        "usage": usage}}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    yield {"type": "message_delta", "usage": usage,
           "delta": {"stop_reason": "tool_use" if tool_call else "end_turn"}}
    yield {"type": "message_stop"}


def openai_responses(_):
    yield {"type": "response.created", "response": {"id": "1"}}
    yield {"type": "response.output_item.done", "item": {
        "id": "2", "type": "message", "role": "assistant",
        "content": [{"type": "output_text", "text": REPLY}]}}
    yield {"type": "response.completed", "response": {"id": "1"}}


def gemini(tool_call):
    part = {"text": REPLY}
    if tool_call:
        call = tool_call["function"]
        part = {"functionCall": {"name": call["name"], "args": json.loads(call["arguments"])}}
    yield {"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}


APIS = {"/chat/completions": chat_completions, "/messages": anthropic_messages,
        "/responses": openai_responses, ":streamGenerateContent": gemini}


def strings(value):
    """All the text in a piece of a request, whichever way its API nests it."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return "\n".join(map(strings, value))
    return value if isinstance(value, str) else ""


def system_text(request):
    messages = request.get("messages", []) + request.get("input", [])
    return strings([
        *(request.get(key) for key in ["system", "instructions", "systemInstruction"]),
        *(each["content"] for each in messages if each.get("role") in ["system", "developer"])])


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        path = self.path.partition("?")[0]
        api = next((api for ending, api in APIS.items() if path.endswith(ending)), None)
        if not api:
            self.send_error(404)
            return
        request = json.loads(body)
        self.server.requests.append(request)
        calls = self.server.tool_calls if request.get("tools") else []
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in api(calls.pop(0) if calls else None):
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())


class Model(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.tool_calls = []
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *details):
        self.shutdown()
        super().__exit__(*details)

    def call_next(self, tool, **arguments):
        """Makes the next reply to a request with tools a call of `tool`."""
        self.tool_calls.append({"index": 0, "id": f"call{len(self.requests)}", "type": "function",
                                "function": {"name": tool, "arguments": json.dumps(arguments)}})
