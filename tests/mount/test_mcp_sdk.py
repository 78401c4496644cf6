"""The MCP server, as the official SDK's clients see it. They check each reply's shape.

The 1.x client opens with a handshake. The 2.x client is pinned to revision 2026-07-28.
"""

import json
from pathlib import Path

import pytest
from harness import NODE24, PROGRAM


@pytest.fixture(params=["1.x", "2.x"])
def converse(site, request):
    client = Path(__file__).with_name("mcp_client.mjs")
    argv = [NODE24, client, request.param, PROGRAM, "mcp", "--allow", "agent-id:"]
    return lambda *calls: json.loads(site.command(argv, input=json.dumps(calls)).stdout)


def tool(name, **arguments):
    return ["callTool", {"name": name, "arguments": arguments}]


def test_the_client_connects_and_finds_the_tools(converse):
    server, listing = converse(["getServerVersion"], ["listTools"])
    assert server["name"] == "prompt-rules"
    assert {each["name"]: each["annotations"]["readOnlyHint"] for each in listing["tools"]} == {
        "add": False, "remove": False, "list": True, "test": True, "reload-routers": False}


def test_a_rule_that_the_client_adds_and_removes_shows_in_the_mount(site, converse):
    site.write("prompts/ada.md", "Write tests.")
    site.mount()
    results = converse(tool("add", router="agent-id", key="ada", file="prompts/ada.md"),
                       tool("list"), tool("test", agent="ada"), tool("reload-routers"))
    assert [result["isError"] for result in results] == [False] * 4
    assert "agent-id:ada" in results[1]["content"][0]["text"]
    assert "Write tests." in results[2]["content"][0]["text"]
    assert site.read("ada") == "Write tests.\n"

    converse(tool("remove", router="agent-id", key="ada"))
    assert site.read("ada") == ""


def test_refusals_reach_the_client_and_the_server_goes_on(site, converse):
    site.write("prompts/ada.md", "Write tests.")
    barred, outside, unknown, listing = converse(
        tool("add", router="always", key="always", file="prompts/ada.md"),
        tool("add", router="agent-id", key="ada", file="prismfacet.json"),
        tool("explode"), ["listTools"])
    assert barred["isError"] and "always:always" in barred["content"][0]["text"]
    assert outside["isError"] and "roots" in outside["content"][0]["text"]
    assert unknown["code"] == -32602 and listing["tools"]
    assert site.stored_rules() == {}


def test_a_base_is_a_prompt_and_a_resource(site, converse):
    site.write("prompts/ada.md", "Write tests.")
    site.rules({"agent-id:ada": "prompts/ada.md"})
    uri = "prismfacet://agents/ada/SYSTEM.md"
    prompts, resources, templates, prompt, resource, unknown = converse(
        ["listPrompts"], ["listResources"], ["listResourceTemplates"],
        ["getPrompt", {"name": "ada"}], ["readResource", {"uri": uri}],
        ["getPrompt", {"name": "eve"}])
    assert [each["name"] for each in prompts["prompts"]] == ["ada"]
    assert [each["uri"] for each in resources["resources"]] == [uri]
    assert templates["resourceTemplates"][0]["uriTemplate"].format(agent="ada") == uri
    assert prompt["messages"][0]["content"]["text"] == "Write tests.\n"
    assert resource["contents"][0]["text"] == "Write tests.\n"
    assert unknown["code"] == -32602 and 'unknown agent "eve"' in unknown["message"]
