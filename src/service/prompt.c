/* Builds prompts, and hands out the last one for as long as all that went into it holds. */
#include "base/path.h"
#include "service/state.h"

#include <unistd.h>

/* A build whose inputs keep changing under it is served as it is after this long. */
#define PATIENCE (250 * PF_MS)

static void slot_clear(void *data)
{
    PfSlot *slot = data;
    g_free(slot->agent);
    g_free(slot->session);
    pf_unref(slot->turn);
    g_ptr_array_unref(slot->answers);
    pf_unref(slot->inputs);
    pf_unref(slot->prompt);
    pf_unref(slot->stamp);
}

PfSlot *pf_slot_new(const char *agent, const char *session, uid_t uid, PfTurn *turn)
{
    PfSlot *slot = pf_new(PfSlot, slot_clear);
    slot->agent = g_strdup(agent);
    slot->session = g_strdup(session);
    slot->uid = uid;
    slot->turn = pf_ref(turn);
    slot->answers = g_ptr_array_new_with_free_func(pf_unref);
    return slot;
}

static char *workspace_of(const PfService *service, const char *setting, const PfSlot *slot)
{
    if (!setting && slot->turn && slot->turn->workspace)
        return pf_path_expand(service->folders.home, slot->turn->workspace);
    if (!setting)
        return NULL;
    g_autofree char *pattern = pf_path_expand(service->folders.home, setting);
    return pf_substitute(pattern, PF_ANY_AGENT, slot->agent);
}

PfBuild *pf_slot_compose(PfService *service, const PfWorld *world, const PfRules *rules,
                         const PfSlot *slot, PfBuild *base, PfInputs *inputs, GError **error)
{
    const PfSettings *settings = world->setup->settings;
    PfAgentSettings own = pf_settings_for(settings, slot->agent);
    g_autofree char *workspace = workspace_of(service, own.workspace, slot);
    g_autoptr(GPtrArray) routes = pf_routing_routes(world, rules, slot);
    PfRecipe recipe = {
        .agent = slot->agent,
        .home = service->folders.home,
        .layout_name = own.layout,
        .layout = g_hash_table_lookup(world->setup->layouts, own.layout),
        .workspace = workspace,
        .separator = settings->separator,
        .max_file_chars = (size_t)settings->max_file_chars,
        .max_chars = (size_t)own.max_chars,
        .history_window = (size_t)settings->history_window,
        .bounds = world->setup->bounds,
        .inputs = inputs,
        .routes = routes,
        .base = base,
        .turn = slot->turn,
    };
    if (!recipe.layout) {
        g_autofree char *why = g_strjoinv("; ", (char **)world->setup->problems->pdata);
        return pf_fail_null(error, PF_ERROR_FAILED, "%s has no layout: %s", slot->agent, why);
    }
    service->builds++;
    return pf_compose(&recipe, error);
}

/* The same bytes keep their time, even across a restart if they were served before it. */
static void stamp(PfService *service, PfSlot *slot, const PfDigest *hash)
{
    if (slot->stamp && g_str_equal(slot->stamp->hash.hex, hash->hex))
        return;
    PfServed served = {0};
    if (!slot->stamp && !slot->turn && service->options.resident)
        served = pf_history_served(service->history, slot->agent);
    PfStamp *next = pf_new(PfStamp, NULL);
    next->hash = *hash;
    next->changed = g_str_equal(served.hash.hex, hash->hex)
                        ? served.changed
                        : MAX(pf_wall_time(), slot->stamp ? slot->stamp->changed + 1 : 0);
    pf_set(&slot->stamp, next, pf_unref);
}

static void prompt_clear(void *data)
{
    PfPrompt *prompt = data;
    pf_unref(prompt->build);
    g_free(prompt->session);
    pf_unref(prompt->base);
    pf_unref(prompt->stamp);
    pf_unref(prompt->sources);
    pf_unref(prompt->json);
    pf_unref(prompt->quoted);
}

static PfPrompt *prompt_new(PfService *service, PfSlot *slot, PfBuild *build, PfPrompt *base)
{
    PfPrompt *prompt = pf_new(PfPrompt, prompt_clear);
    stamp(service, slot, &build->hash);
    *prompt = (PfPrompt){
        .build = pf_ref(build),
        .changed = slot->stamp->changed,
        .session = g_strdup(slot->session),
        .uid = slot->uid,
        .base = pf_ref(base),
        .stamp = pf_ref(slot->stamp),
    };
    return prompt;
}

/* A part stands for the inputs behind it too. Only a workspace's files are the agent's alone. */
size_t pf_prompt_weight(const PfPrompt *prompt)
{
    size_t weight = prompt->build->text->len + 4096;
    PF_EACH (PfPart, part, prompt->build->parts) {
        const PfFile *file = part->files->len ? part->files->pdata[0] : NULL;
        weight += !part->in_workspace ? 512 : 2048 + (file ? 2 * file->bytes->len : 0);
    }
    return weight;
}

static bool is_set_up(const PfWorld *world, const PfSlot *slot)
{
    PF_EACH (PfRoute, route, slot->prompt->build->routes)
        PF_EACH (PfMatch, match, route->matches)
            if (g_str_equal(route->router, PF_AGENT_ID)
                    ? match->paths != NULL
                    : g_strv_contains((const char **)world->setup->settings->ego_fields,
                                      route->router))
                return true;
    return pf_id_table_get(world->setup->settings->agents, slot->agent);
}

static PfSlot *slot_for(PfService *service, const char *agent)
{
    PfSlot *slot = pf_lru_get(service->fleet, agent);
    if (slot)
        return slot;
    PF_LOCK(&service->lock);
    slot = pf_lru_get(service->strangers, agent);
    if (!slot) {
        slot = pf_slot_new(agent, NULL, geteuid(), NULL);
        pf_lru_put(service->strangers, agent, slot, 4096);
    }
    return slot;
}

static void file_slot(PfService *service, const PfWorld *world, PfSlot *slot)
{
    bool known = is_set_up(world, slot);
    pf_lru_put(known ? service->fleet : service->strangers, slot->agent, slot,
               pf_prompt_weight(slot->prompt));
    pf_lru_remove(known ? service->strangers : service->fleet, slot->agent);
}

/* One request for a prompt. */
typedef struct {
    PfService *service;
    int64_t arrival; /* 0 for a peek */
    int64_t built;   /* when its first build ended, or 0 */
    bool again;      /* an input changed under the build */
} Request;

static bool is_stable(Request *request, const PfWorld *world, const PfSlot *slot, PfInputs *inputs)
{
    int64_t now = pf_now();
    request->built = request->built ? request->built : now;
    pf_sources_sync(request->service->sources);
    return now - request->built > PATIENCE ||
           (pf_world_holds(world) && pf_routing_holds(slot) && pf_inputs_hold(inputs));
}

static PfPrompt *update(Request *request, const PfWorld *world, PfSlot *slot, PfPrompt *base,
                        GError **error)
{
    PfService *service = request->service;
    PfAnswers answers = pf_routing_update(service, world, slot, request->arrival);
    if (answers == PF_ANSWERS_UNKNOWN)
        return NULL;
    if (answers == PF_ANSWERS_SAME && slot->world == world->serial && slot->prompt->base == base &&
        pf_inputs_hold(slot->inputs))
        return pf_ref(slot->prompt);

    slot->world = 0;
    pf_auto(PfInputs) inputs = pf_inputs_new(service->sources);
    pf_auto(PfBuild) build = pf_slot_compose(service, world, world->book->rules, slot,
                                             base ? base->build : NULL, inputs, error);
    request->again = build && !is_stable(request, world, slot, inputs);
    if (!build || request->again)
        return NULL;

    slot->world = world->serial;
    pf_replace(&slot->inputs, inputs);
    pf_auto(PfPrompt) prompt = prompt_new(service, slot, build, base);
    {
        PF_LOCK(&service->lock);
        pf_replace(&slot->prompt, prompt);
    }
    if (!slot->turn)
        file_slot(service, world, slot);
    return pf_ref(slot->prompt);
}

static PfPrompt *attempt(Request *request, const PfWorld *world, PfSlot *slot, PfPrompt *base,
                         GError **error)
{
    if (request->arrival) {
        pthread_mutex_lock(&slot->lock);
    } else if (pthread_mutex_trylock(&slot->lock) != 0) { /* a peek waits for no router */
        PF_LOCK(&request->service->lock);
        return pf_ref(slot->prompt);
    }
    PfPrompt *prompt = update(request, world, slot, base, error);
    pthread_mutex_unlock(&slot->lock);
    return prompt;
}

PfPrompt *pf_slot_refresh(PfService *service, PfSlot *slot, bool peek, GError **error)
{
    Request request = {service, .arrival = peek ? 0 : pf_now(), .again = true};
    pf_auto(PfSlot) base_slot = slot->turn ? slot_for(service, slot->agent) : NULL;
    PfPrompt *prompt = NULL;
    while (request.again) {
        request.again = false;
        pf_auto(PfWorld) world = pf_world_require(service, error);
        pf_auto(PfPrompt) base =
            world && base_slot ? attempt(&request, world, base_slot, NULL, error) : NULL;
        if (world && (base || !base_slot))
            prompt = attempt(&request, world, slot, base, error);
    }
    return prompt;
}

PfPrompt *pf_service_prompt(PfService *service, const char *agent, GError **error)
{
    if (!pf_check_id("agent", agent, error))
        return NULL;
    pf_auto(PfSlot) slot = slot_for(service, agent);
    return pf_slot_refresh(service, slot, false, error);
}

bool pf_service_expects_change(PfService *service, const char *agent)
{
    pf_auto(PfSlot) slot = pf_lru_get(service->fleet, agent);
    if (!slot || pthread_mutex_trylock(&slot->lock) != 0)
        return false;
    pf_sources_sync(service->sources);
    bool superseded = pf_inputs_are_superseded(slot->inputs);
    pthread_mutex_unlock(&slot->lock);
    return superseded;
}

PfPrompt *pf_service_turn(PfService *service, const char *agent, const char *session, PfTurn *turn,
                          GError **error)
{
    if (!pf_check_id("agent", agent, error) || !pf_check_id("session", session, error))
        return NULL;
    pf_auto(PfSlot) slot = pf_slot_new(agent, session, geteuid(), turn);
    return pf_slot_refresh(service, slot, false, error);
}
