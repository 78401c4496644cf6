/* mcp: offers the rules commands as tools, with their options as arguments, and agents' bases. */
#include "cli/cli.h"
#include "mcp/mcp.h"
#include "service/visible.h"

#include <signal.h>

#define GROUP "rules "

static void describe_tool(const PfCommand *command, cJSON *tool)
{
    pf_json_put(tool, "name", command->name + strlen(GROUP));
    pf_json_put(tool, "description", command->summary);

    cJSON *schema = cJSON_AddObjectToObject(tool, "inputSchema");
    pf_json_put(schema, "type", "object");
    cJSON *properties = cJSON_AddObjectToObject(schema, "properties");
    cJSON *required = cJSON_AddArrayToObject(schema, "required");
    cJSON_AddFalseToObject(schema, "additionalProperties");
    for (unsigned i = 0; i < PF_OPT_COUNT; i++) {
        const PfOption *option = &pf_options[i];
        if (command->required & PF_OPTION(i))
            cJSON_AddItemToArray(required, cJSON_CreateString(option->name));
        if (!(command->options & PF_OPTION(i)))
            continue;
        cJSON *property = cJSON_AddObjectToObject(properties, option->name);
        if (option->repeats) {
            pf_json_put_strv(property, "type", (char *[]){"string", "array", NULL});
            pf_json_put(cJSON_AddObjectToObject(property, "items"), "type", "string");
        } else {
            pf_json_put(property, "type", option->value ? "string" : "boolean");
        }
        pf_json_put(property, "description", option->help);
    }

    cJSON *hints = cJSON_AddObjectToObject(tool, "annotations");
    cJSON_AddBoolToObject(hints, "readOnlyHint", command->tool == PF_TOOL_READS);
    cJSON_AddBoolToObject(hints, "destructiveHint", command->tool == PF_TOOL_CHANGES);
    cJSON_AddBoolToObject(hints, "idempotentHint", !(command->options & PF_OPT(APPEND)));
    cJSON_AddFalseToObject(hints, "openWorldHint");
}

static cJSON *call_tool(void *data, const char *tool, const cJSON *arguments, char **text,
                        GError **error)
{
    const PfCall *server = data;
    g_autofree char *name = g_strconcat(GROUP, tool, NULL);
    const PfCommand *command = pf_command_find(name);
    g_auto(PfCall) call = {
        .folders = {g_strdup(server->folders.home), g_strdup(server->folders.state)},
        .args = server->args,
        .caller = server->caller,
        .service = pf_ref(server->service),
    };
    for (PfOptionId id = 0; id < PF_OPT_COUNT; id++) {
        const cJSON *value = pf_json_get(arguments, pf_options[id].name);
        g_auto(GStrv) strings = pf_json_to_strv(value);
        if (cJSON_IsTrue(value))
            pf_call_set(&call, id, "");
        PF_EACH_STRING (string, strings)
            pf_call_set(&call, id, string);
    }
    cJSON *report = command->run(&call, error);
    g_auto(PfReport) out = pf_report_new(false, 0);
    if (report)
        command->print(&out, report);
    *text = g_strdup(out.text->str);
    return report;
}

static GPtrArray *list_agents(void *data, GError **error)
{
    const PfCall *call = data;
    return pf_service_agents(call->service, error);
}

/* Unlike the tool "test", which only inspects, this serves a prompt: it goes on record. */
static PfText *serve_base(void *data, const char *agent, GError **error)
{
    const PfCall *call = data;
    pf_auto(PfPrompt) prompt = pf_service_visible_base(call->service, &call->caller, agent, error);
    if (!prompt)
        return NULL;
    g_autoptr(GPtrArray) problems = pf_strings_new();
    pf_service_serve(call->service, prompt, pf_reader_parent("mcp"));
    pf_service_flush(call->service, problems);
    pf_complain_of(problems);
    return pf_ref(prompt->build->text);
}

cJSON *pf_run_mcp(PfCall *call, GError **error)
{
    static char *nothing[] = {NULL};
    const GPtrArray *allowed = call->values[PF_OPT_ALLOW];
    call->caller.confined = true;
    call->caller.prefixes = allowed ? (char **)allowed->pdata : nothing;
    call->caller.via = "mcp";
    call->service = pf_service_new(&call->folders, (PfServiceOptions){.resident = true});
    signal(SIGPIPE, SIG_IGN);

    g_autoptr(cJSON) tools = cJSON_CreateArray();
    for (const PfCommand *command = pf_commands; command->name; command++)
        if (command->tool)
            describe_tool(command, pf_json_append(tools));
    g_autofree char *prefixes = g_strjoinv(", ", call->caller.prefixes);
    g_autofree char *instructions = g_strconcat(
        "These tools manage the rules that compose agents' system prompts. A rule ROUTER:KEY, such "
        "as role:developer, points at Markdown files, whose paths start at the PrismFacet home, "
        "as in prompts/dev.md. ",
        allowed ? "You may change rules whose names start with: " : "You may change no rule.",
        prefixes, NULL);
    PfMcpServer server = {
        .name = "prompt-rules",
        .instructions = instructions,
        .tools = tools,
        .call = call_tool,
        .agents = list_agents,
        .base = serve_base,
        .data = call,
    };
    pf_mcp_serve(&server, stdin, stdout);
    return NULL;
}
