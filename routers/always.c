/* Gives every agent the key "always". */
#include <prismfacet/router.h>

static int resolve(struct pf_call *call)
{
    call->key(call, "always");
    return 0;
}

const struct pf_router prismfacet_router = {
    .abi = PF_ROUTER_ABI, .flags = PF_ROUTER_DECLARES_INPUTS, .resolve = resolve};
