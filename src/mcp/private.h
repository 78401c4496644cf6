/* What the files of mcp/ share. */
#pragma once

#include "mcp/mcp.h"

/* The error codes of JSON-RPC and of MCP, which stand in the code of a GError here. */
enum {
    PF_MCP_PARSE_ERROR = -32700,
    PF_MCP_INVALID_REQUEST = -32600,
    PF_MCP_METHOD_NOT_FOUND = -32601,
    PF_MCP_INVALID_PARAMS = -32602,
    PF_MCP_INTERNAL_ERROR = -32603,
    PF_MCP_UNSUPPORTED_REVISION = -32022,
    PF_MCP_RESOURCE_NOT_FOUND = -32002,
};
#define pf_mcp_refuse(error, code, ...) pf_fail_null(error, (PfError)(code), __VA_ARGS__)

/* methods.c. Returns the result, or fails and may set `*details` to the error's "data". */
cJSON *pf_mcp_dispatch(const PfMcpServer *server, const char *name, const cJSON *params,
                       cJSON **details, GError **error);

/* `params` is an object or NULL. */
typedef cJSON *PfMcpMethod(const PfMcpServer *server, const cJSON *params, GError **error);

/* tools.c */
PfMcpMethod pf_mcp_list_tools, pf_mcp_call_tool;
/* bases.c */
PfMcpMethod pf_mcp_list_prompts, pf_mcp_get_prompt;
PfMcpMethod pf_mcp_list_resources, pf_mcp_list_templates, pf_mcp_read_resource;
