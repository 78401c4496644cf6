"""The MCP server, spoken to in raw JSON-RPC."""

import hashlib
import json
import subprocess

import pytest
from composing import MIB, give_rule, give_workspace, json_lines
from harness import PROGRAM

A, B = "prompts/a.md", "prompts/b.md"
REVISION = "io.modelcontextprotocol/protocolVersion"
URI = "prismfacet://agents/{}/SYSTEM.md"


def request(method, params=None, id=1):
    return {"jsonrpc": "2.0", "id": id, "method": method, **({"params": params} if params else {})}


def stateless(method, revision="2026-07-28", **params):
    meta = {REVISION: revision, "io.modelcontextprotocol/clientCapabilities": {}}
    return request(method, {**params, "_meta": meta})


def call(tool, **arguments):
    return request("tools/call", {"name": tool, "arguments": arguments})


def add(file, router="role", key="dev", **more):
    return call("add", router=router, key=key, file=str(file), **more)


def exchange(site, *messages, allow=("role:",)):
    """The replies to `messages`, after which the server must still answer."""
    lines = [each if isinstance(each, bytes) else json.dumps(each).encode()
             for each in (*messages, request("ping", id="last"))]
    done = site.run("mcp", *(f"--allow={prefix}" for prefix in allow), input=b"\n".join(lines),
                    encoding=None)
    *replies, last = json_lines(done.stdout.decode())
    assert last == {"jsonrpc": "2.0", "id": "last", "result": {}}
    return replies


def result(site, message, **options):
    (reply,) = exchange(site, message, **options)
    return reply["result"]


def refusal(site, message, **options):
    before = site.stored_rules()
    outcome = result(site, message, **options)
    assert outcome["isError"] and site.stored_rules() == before
    return outcome["content"][0]["text"]


@pytest.fixture(autouse=True)
def home(site):
    site.ego(ada={"role": "dev"})
    give_rule(site, "A")
    site.write(B, "B")


@pytest.mark.parametrize("asked, agreed", [("2024-11-05", "2024-11-05"),
                                           ("2025-06-18", "2025-06-18"),
                                           ("2026-07-28", "2025-11-25"),
                                           ("1999-01-01", "2025-11-25"), (7, "2025-11-25")])
def test_the_protocol_version_is_negotiated(site, asked, agreed):
    hello = result(site, request("initialize", {"protocolVersion": asked}))
    assert (hello["protocolVersion"], hello["serverInfo"]["name"]) == (agreed, "prompt-rules")
    assert "tools" in hello["capabilities"] and "role:" in hello["instructions"]


def test_the_tools_have_schemas_and_annotations(site):
    tools = {tool["name"]: tool for tool in result(site, request("tools/list"))["tools"]}
    assert {name: (tool["inputSchema"]["required"], tool["annotations"]["readOnlyHint"])
            for name, tool in tools.items()} == {
        "add": (["router", "key", "file"], False), "remove": (["router", "key"], False),
        "list": ([], True), "test": (["agent"], True), "reload-routers": ([], False)}
    assert tools["add"]["inputSchema"]["properties"]["append"]["type"] == "boolean"


BAD_REQUESTS = {
    "not json": (b"hello", -32700),
    "cut short": (b'{"jsonrpc": "2.0", "id": 1, "meth', -32700),
    "not utf-8": (b'{"jsonrpc": "2.0", "id": 1, "method": "\xff"}', -32700),
    "nul byte": (b'{"jsonrpc": "2.0", "id": 1, "method": "ping"}\0x', -32700),
    "deep": (b"[" * 100000, -32700),
    "oversized": (request("ping", {"pad": "x" * 8 * MIB}), -32600),
    "a number": (b"7", -32600),
    "empty batch": ([], -32600),
    "no method": ({"jsonrpc": "2.0", "id": 1}, -32600),
    "old jsonrpc": ({**request("ping"), "jsonrpc": "1.0"}, -32600),
    "object as id": (request("ping", id={}), -32600),
    "null as id": (request("ping", id=None), -32600),
    "endless id": (b'{"jsonrpc": "2.0", "id": 1e999, "method": "ping"}', -32600),
    "unknown method": (request("logging/setLevel"), -32601),
    "ping without a handshake": (stateless("ping"), -32601),
    "discovery with no revision": (request("server/discover"), -32602),
    "no capabilities": (request("tools/list", {"_meta": {REVISION: "2026-07-28"}}), -32602),
    "number as revision": (stateless("tools/list", revision=7), -32602),
    "made-up cursor": (request("prompts/list", {"cursor": "7"}), -32602),
    "number as cursor": (request("resources/list", {"cursor": 7}), -32602),
    "prompt with no name": (request("prompts/get"), -32602),
    "resource with no uri": (request("resources/read"), -32602),
    "a file as resource": (stateless("resources/read", uri="file:///SYSTEM.md"), -32602),
    "half a uri": (stateless("resources/read", uri="prismfacet://agents/SYSTEM.md"), -32602),
    "bad escape": (stateless("resources/read", uri=URI.format("ada%00")), -32602),
    "long unknown method": (request("x" + "é" * 100), -32601),
    "list as params": (request("tools/call", [1]), -32602),
    "no params": (request("tools/call"), -32602),
    "unknown tool": (call("undo"), -32602),
    "list as arguments": (request("tools/call", {"name": "list", "arguments": [1]}), -32602),
}


@pytest.mark.parametrize("case", BAD_REQUESTS)
def test_a_bad_request_gets_an_error_and_the_server_goes_on(site, case):
    message, code = BAD_REQUESTS[case]
    (reply,) = exchange(site, message)
    assert reply["error"]["code"] == code and reply["error"]["message"]
    assert "result" not in reply
    assert (reply["id"] if code in (-32601, -32602) else reply.get("id", 1)) == 1


@pytest.mark.parametrize("message, name", [
    (call("add", router="role", key="dev"), "file"), (call("test", agent=None), "agent"),
    (add(B, append="yes"), "append"), (call("list", home="/"), "home"),
    (call("list", **{"\ud83d": 1}), "\ufffd")])
def test_a_wrong_argument_is_a_result_that_the_model_can_read(site, message, name):
    assert f'argument "{name}"' in refusal(site, message)


def test_notifications_and_blank_lines_get_no_reply_and_change_nothing(site):
    silent = {key: value for key, value in add(B).items() if key != "id"}
    assert exchange(site, silent, b"", b" \r", {**silent, "method": "notifications/x"}) == []
    assert "role:dev" not in site.stored_rules()


def test_ids_come_back_as_they_were_sent(site):
    ids = [0, -1, "", "é\n", 2**31, 1700000000000, 2**53 - 1]
    pings = [request("ping", id=each) for each in ids]
    *singly, batch = exchange(site, *pings, pings)
    assert [reply["id"] for reply in singly] == [reply["id"] for reply in batch] == ids


def test_changes_reach_the_mount_and_the_journal(site):
    site.write("prompts/c.md", "C")
    site.mount()
    exchange(site, add(site.home / B), add("prompts/c.md", append=True))
    assert site.read("ada") == "A\n\nB\n\nC\n"
    assert site.stored_rules()["role:dev"] == [B, "prompts/c.md"]
    assert not result(site, call("remove", router="role", key="dev"))["isError"]
    assert site.read("ada") == "A\n"
    assert [entry["via"] for entry in site.json("rules", "log")["entries"]] == ["mcp"] * 3


def test_list_and_test_say_what_the_commands_say(site):
    for message, command in [(call("list"), ["list"]),
                             (call("test", agent="ada"), ["test", "--agent=ada"])]:
        outcome = result(site, message, allow=())
        assert outcome["content"][0]["text"] == site.run("rules", *command).stdout
        assert outcome["structuredContent"] == site.json("rules", *command)


def test_reload_routers_works_with_and_without_a_mount(site):
    assert result(site, call("reload-routers"))["structuredContent"]["mounts"] == []
    site.mount()
    assert result(site, call("reload-routers"))["structuredContent"]["mounts"] == [str(site.mnt)]


def test_a_running_server_sees_edits_and_a_dry_run_does_not_linger(site):
    with subprocess.Popen([PROGRAM, "mcp", "--allow=role:"], env=site.env, text=True,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        def ask(message):
            print(json.dumps(message), file=server.stdin, flush=True)
            return json.loads(server.stdout.readline())["result"]["structuredContent"]

        assert "+B" in ask(add(B, **{"dry-run": True}))["agents"][0]["diff"]
        site.write(A, "Edited")
        assert ask(call("test", agent="ada"))["text"] == "Edited\n"
        ask(add(B))
        assert ask(call("test", agent="ada"))["text"] == "Edited\n\nB\n"
    assert server.returncode == 0


@pytest.mark.parametrize("allow", [(), ("agent-id:", "role:dev")])
@pytest.mark.parametrize("message", [
    add(B, key="ops"), add(B, "always", "always", append=True), add(B, "always", "role:dev"),
    add(B, key="ops", **{"dry-run": True}), call("remove", router="always", key="always"),
])
def test_a_rule_outside_allow_is_refused(site, message, allow):
    assert "--allow" in refusal(site, message, allow=allow)


@pytest.mark.parametrize("message, reason", [
    (add("prompts/gone.md"), "no such file"), (add("prompts/sub"), "folder"),
    (add(f"{A}\n{B}"), "control character"), (add(B, key="a\nb"), "control character"),
    (add(B, "role:x", "y"), "colon"), (call("remove", router="role", key="none"), "role:none"),
    (call("test", agent="../ada"), "no agent id"),
])
def test_a_call_is_validated_like_any_other_change(site, message, reason):
    (site.home / "prompts/sub").mkdir()
    assert reason in refusal(site, message)


@pytest.mark.parametrize("path", [
    "{outside}/x", "../outside/x", "~/outside/x", "prompts/../../outside/x", "prompts/out/x",
    "prompts/link", "prompts/out/x/y", "prompts/out/x/..", "prompts/out/x/.", "prompts/out/x/",
    "../outside/x/../../home/prompts/b.md", "prompts/out/x/../../home/prompts/b.md",
])
def test_a_path_outside_the_roots_gets_one_answer_whether_or_not_it_exists(site, path):
    outside = site.folder / "outside"
    outside.mkdir()
    (site.home / "prompts/out").symlink_to(outside)
    (site.home / "prompts/link").symlink_to(outside / "x")
    message = add(path.format(outside=outside))
    missing = refusal(site, message)
    assert "outside the roots" in missing
    (outside / "x").write_text("SECRET")
    assert refusal(site, message) == missing
    (outside / "x").unlink()
    (outside / "x").mkdir()
    assert refusal(site, message) == missing


def test_an_include_from_outside_shows_neither_text_nor_existence(site):
    site.write(B, "<!-- include: ../../x.md -->")
    messages = [add(B, **{"dry-run": True}), call("test", agent="bo")]
    site.rules({"agent-id:bo": B})
    missing = exchange(site, *messages)
    (site.folder / "x.md").write_text("SECRET")
    assert exchange(site, *messages) == missing


@pytest.mark.parametrize("roots", [["prompts"], ["."]])
def test_no_reply_holds_workspace_text(site, roots):
    files = {"SOUL.md": "PRIVATE soul", "own.md": "PRIVATE own", "inc.md": "PRIVATE included",
             "../bo/MEMORY.md": "PRIVATE of another"}
    give_workspace(site, files, layout="openclaw", roots=roots)
    site.write(B, "<!-- include: ../ws/ada/inc.md -->")
    site.rules({"always:always": [A, "ws/ada/own.md", B]})
    assert "PRIVATE own" in site.run("render", "ada").stdout
    replies = exchange(site, call("test", agent="ada"), call("test", agent="cy"), call("list"),
                       add("ws/bo/MEMORY.md", **{"dry-run": True}), add("ws/bo/MEMORY.md"),
                       call("test", agent="ada"), request("prompts/get", {"name": "ada"}),
                       stateless("resources/read", uri=URI.format("ada")))
    assert replies[-1]["result"]["contents"][0]["text"].startswith("A\n")
    assert replies[0]["result"]["structuredContent"]["text"].startswith("A\n")
    assert "PRIVATE" not in json.dumps(replies)


def test_no_reply_holds_chat_text_that_a_router_let_slip(site):
    site.write("routers/loud.mjs", """export const wantsTurn = true;
        export function resolve(context) {
          console.error(JSON.stringify(context));
          throw new Error(JSON.stringify(context));
        }""")
    site.mount()
    site.turn("ada", "s", "PRIVATE")
    replies = exchange(site, call("reload-routers"), call("test", agent="ada"), call("list"))
    assert "loud" in json.dumps(replies) and "PRIVATE" not in json.dumps(replies)


def test_a_broken_home_is_an_error_of_the_call_and_not_of_the_server(site):
    site.write("rules.json", "{")
    outcome = result(site, add(B))
    assert outcome["isError"] and "rules.json:1:" in outcome["content"][0]["text"]
    (reply,) = exchange(site, request("prompts/list"))
    assert reply["error"]["code"] == -32603 and "rules.json:1:" in reply["error"]["message"]


def test_a_client_learns_the_revisions_by_asking_or_by_naming_a_wrong_one(site):
    found, wrong = exchange(site, stateless("server/discover"),
                            stateless("tools/list", revision="2099-01-01"))
    revisions = found["result"]["supportedVersions"]
    assert revisions[:2] == ["2026-07-28", "2025-11-25"]
    assert wrong["error"]["code"] == -32022
    assert wrong["error"]["data"] == {"supported": revisions, "requested": "2099-01-01"}


def test_no_client_may_keep_a_base(site):
    base = result(site, stateless("resources/read", uri=URI.format("ada")))
    assert (base["resultType"], base["ttlMs"], base["cacheScope"]) == ("complete", 0, "private")


@pytest.mark.parametrize("kind", ["prompts", "resources"])
def test_a_large_fleet_comes_in_pages_though_agents_go_meanwhile(site, kind):
    ids = [f"agent-{number:05}" for number in range(10000)]
    site.ego(**dict.fromkeys(ids, {}))
    pages = [result(site, request(f"{kind}/list"))]
    site.ego(**dict.fromkeys(ids[5:], {}))
    while "nextCursor" in pages[-1]:
        pages.append(result(site, request(f"{kind}/list", {"cursor": pages[-1]["nextCursor"]})))
    assert len(pages) == 10
    assert [each["name"] for page in pages for each in page[kind]] == ids


def test_any_id_has_a_uri_that_can_be_read(site):
    site.ego(**{"zoë 100%?#": {}})
    (resource,) = result(site, request("resources/list"))["resources"]
    assert resource["uri"] == URI.format("zo%C3%AB%20100%25%3F%23")
    read = result(site, request("resources/read", {"uri": resource["uri"]}))
    assert read["contents"][0]["text"] == "A\n"


def test_an_unknown_agent_is_refused_by_name(site):
    uri = URI.format("adda")
    replies = exchange(site, request("prompts/get", {"name": "adda"}),
                       request("resources/read", {"uri": uri}),
                       stateless("resources/read", uri=uri))
    assert [reply["error"]["code"] for reply in replies] == [-32602, -32002, -32602]
    assert {reply["error"]["message"] for reply in replies} == {
        'unknown agent "adda"; did you mean "ada"?'}


@pytest.mark.parametrize("with_workspace", [False, True])
def test_a_base_goes_on_record_once_and_as_it_was_served(site, with_workspace):
    if with_workspace:
        give_workspace(site, {"SOUL.md": "PRIVATE soul"}, layout="openclaw")
    exchange(site, call("test", agent="ada"), request("prompts/list"))
    assert site.json("log", "ada")["records"] == []
    first, _ = exchange(site, *[request("prompts/get", {"name": "ada"})] * 2)
    text = first["result"]["messages"][0]["content"]["text"]
    (record,) = site.json("log", "ada")["records"]
    assert record["promptHash"] == hashlib.sha256(text.encode()).hexdigest()
    assert site.run("show", record["promptHash"]).stdout == text
    assert "SOUL.md" not in json.dumps(record)


def test_a_base_without_its_workspace_text_does_not_pass_for_the_agents_prompt(site):
    give_workspace(site, {"SOUL.md": "PRIVATE soul"}, layout="openclaw")
    get = request("prompts/get", {"name": "ada"})

    def state():
        return next(row["read"] for row in site.json("agents")["agents"] if row["agent"] == "ada")

    exchange(site, get)
    assert state() == "never"
    site.mount()
    site.read("ada")
    changed = (site.mnt / "ada/SYSTEM.md").stat().st_mtime_ns
    site.unmount()
    exchange(site, get)
    assert state() == "current" and "outdated" not in site.run("agents").stdout
    assert not site.json("diff", "ada")["diff"]
    site.mount()
    assert (site.mnt / "ada/SYSTEM.md").stat().st_mtime_ns == changed
    site.read("ada")
    assert [record.get("partial") for record in site.json("log", "ada")["records"]] == [True, None]
