/* A Model Context Protocol server that offers tools, and each agent's base prompt. */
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
    /* The ids of the agents, sorted. */
    GPtrArray *(*agents)(void *data, GError **error);
    /* The base prompt of one of those agents, which is about to be handed out. */
    PfText *(*base)(void *data, const char *agent, GError **error);
    void *data;
} PfMcpServer;

/* Serves until `in` ends. */
void pf_mcp_serve(const PfMcpServer *server, FILE *in, FILE *out);
