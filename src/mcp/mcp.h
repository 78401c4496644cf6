/* A Model Context Protocol server that offers tools, one JSON-RPC message a line. */
#pragma once

#include "base/json.h"

#include <stdio.h>

typedef struct {
    const char *name;
    const char *instructions;
    const cJSON *tools; /* as tools/list gives them; arguments are checked against these schemas */
    /* Returns the structured result and sets `*text`, or fails with the reason for the model. */
    cJSON *(*call)(void *data, const char *tool, const cJSON *arguments, char **text,
                   GError **error);
    void *data;
} PfMcpServer;

/* Serves until `in` ends. */
void pf_mcp_serve(const PfMcpServer *server, FILE *in, FILE *out);
