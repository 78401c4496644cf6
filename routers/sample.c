/* A router to copy. Each line "AGENT KEY" of teams.txt, in the home, gives that agent a key. */
#include <prismfacet/router.h>
#include <stdio.h>
#include <string.h>

static int resolve(struct pf_call *call)
{
    struct pf_file file;
    int found = call->read(call, "teams.txt", &file);
    if (found <= 0)
        return found; /* no file means no key; an unusable one is a failure */

    for (const char *at = file.text; *at; at += strcspn(at, "\n"), at += strspn(at, "\r\n")) {
        char line[512], agent[256], key[256];
        snprintf(line, sizeof line, "%.*s", (int)strcspn(at, "\n"), at);
        if (sscanf(line, "%255s %255s", agent, key) == 2 && strcmp(agent, call->agent) == 0)
            call->key(call, key);
    }
    return 0;
}

const struct pf_router prismfacet_router = {
    .abi = PF_ROUTER_ABI, .flags = PF_ROUTER_DECLARES_INPUTS, .resolve = resolve};
