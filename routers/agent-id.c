/* Gives each agent its own id as a key. */
#include <prismfacet/router.h>

static int resolve(struct pf_call *call)
{
    call->key(call, call->agent);
    return 0;
}

const struct pf_router prismfacet_router = {
    .abi = PF_ROUTER_ABI, .flags = PF_ROUTER_DECLARES_INPUTS, .resolve = resolve};
