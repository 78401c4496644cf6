"""The MCP server, as the official SDK's client sees it. That client checks each reply's shape."""

import json
from pathlib import Path

from harness import NODE24, PROGRAM


def converse(site, *calls):
    client = Path(__file__).with_name("mcp_client.mjs")
    argv = [NODE24, client, PROGRAM, "mcp", "--allow", "agent-id:"]
    return json.loads(site.command(argv, input=json.dumps(calls)).stdout)


def tool(name, **arguments):
    return ["callTool", {"name": name, "arguments": arguments}]


def test_the_client_connects_and_finds_the_tools(site):
    server, pong, listing = converse(site, ["getServerVersion"], ["ping"], ["listTools"])
    assert (server["name"], pong) == ("prompt-rules", {})
    assert {each["name"]: each["annotations"]["readOnlyHint"] for each in listing["tools"]} == {
        "add": False, "remove": False, "list": True, "test": True, "reload-routers": False}


def test_a_rule_that_the_client_adds_and_removes_shows_in_the_mount(site):
    site.write("prompts/ada.md", "Write tests.")
    site.mount()
    results = converse(site, tool("add", router="agent-id", key="ada", file="prompts/ada.md"),
                       tool("list"), tool("test", agent="ada"), tool("reload-routers"))
    assert [result["isError"] for result in results] == [False] * 4
    assert "agent-id:ada" in results[1]["content"][0]["text"]
    assert "Write tests." in results[2]["content"][0]["text"]
    assert site.read("ada") == "Write tests.\n"

    converse(site, tool("remove", router="agent-id", key="ada"))
    assert site.read("ada") == ""


def test_refusals_reach_the_client_and_the_server_goes_on(site):
    site.write("prompts/ada.md", "Write tests.")
    barred, outside, unknown, unsupported, pong = converse(
        site, tool("add", router="always", key="always", file="prompts/ada.md"),
        tool("add", router="agent-id", key="ada", file="prismfacet.json"),
        tool("explode"), ["listResources"], ["ping"])
    assert barred["isError"] and "always:always" in barred["content"][0]["text"]
    assert outside["isError"] and "roots" in outside["content"][0]["text"]
    assert (unknown["code"], unsupported["code"], pong) == (-32602, -32601, {})
    assert site.stored_rules() == {}
