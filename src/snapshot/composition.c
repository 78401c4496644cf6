#include "snapshot/composition.h"

#include "base/path.h"
#include "compose/compose.h"
#include "snapshot/answer.h"
#include "snapshot/builtin.h"
#include "snapshot/private.h"

struct PfComposition {
    uint64_t snapshot;  /* its serial */
    GPtrArray *answers; /* a PfAnswer for each of the snapshot's base or turn routers */
    PfInputs *inputs;
    PfBuild *build;
    size_t weight;
};

static void composition_clear(void *data)
{
    PfComposition *composition = data;
    g_ptr_array_unref(composition->answers);
    pf_unref(composition->inputs);
    pf_unref(composition->build);
}

static PfAnswer *find_answer(const GPtrArray *answers, const char *name)
{
    for (guint i = 0; answers && i < answers->len; i++)
        if (g_str_equal(((PfAnswer *)answers->pdata[i])->name, name))
            return answers->pdata[i];
    return NULL;
}

static bool may_run(const PfRouter *router, const PfAnswer *old, PfRunPolicy run)
{
    return run == PF_RUN_ALL || !pf_router_runs_code(router) ||
           (run == PF_RUN_DECLARED && old && pf_router_declares_inputs(router));
}

/* `earlier` itself if all of it serves, or NULL if a router that may not run would have to. */
static GPtrArray *ask_routers(const PfSnapshot *snapshot, const PfRequest *request,
                              GPtrArray *earlier, bool *changed)
{
    const GPtrArray *routers = request->turn ? snapshot->turn_routers : snapshot->base_routers;
    int64_t arrival = request->run == PF_RUN_ALL ? request->arrival : INT64_MIN;
    bool all_serve = earlier && earlier->len == routers->len;
    for (guint i = 0; all_serve && i < routers->len; i++)
        all_serve = pf_answer_serves(earlier->pdata[i], routers->pdata[i], arrival);
    if (all_serve)
        return g_ptr_array_ref(earlier);

    g_autoptr(GPtrArray) answers = g_ptr_array_new_full(routers->len, pf_unref);
    PF_EACH (PfRouter, router, routers) {
        PfAnswer *old = find_answer(earlier, pf_router_spec(router)->name);
        bool reuse = pf_answer_serves(old, router, arrival);
        if (!reuse && !may_run(router, old, request->run))
            return NULL;
        PfAnswer *now =
            reuse ? pf_ref(old)
                  : pf_answer_ask(snapshot->parts.home, router, request->agent, request->turn, old);
        g_ptr_array_add(answers, now);
        *changed |=
            !old || !pf_strv_equal(old->keys, now->keys) || g_strcmp0(old->failure, now->failure);
    }
    return g_steal_pointer(&answers);
}

static PfRoute *route_one(const PfSnapshot *snapshot, const PfRequest *request, const char *name,
                          const PfAnswer *answer, PfTopics *topics)
{
    char **fixed = pf_settings_fixed_keys(pf_snapshot_settings(snapshot), request->agent, name);
    if (fixed)
        return pf_route_new(name, fixed);
    if (!answer)
        return pf_builtin_route(snapshot, name, request->agent, request->turn, topics);
    PfRoute *route = pf_route_new(name, answer->keys);
    route->failure = g_strdup(answer->failure);
    route->lost = !answer->keys;
    route->by_message = request->turn;
    return route;
}

static GPtrArray *route(const PfSnapshot *snapshot, const PfRequest *request,
                        const GPtrArray *answers, PfTopics *topics)
{
    GPtrArray *routes = pf_routes_new();
    PF_EACH (char, name, snapshot->order) {
        if (pf_snapshot_is_turn_router(snapshot, name) != (request->turn != NULL))
            continue;
        g_ptr_array_add(routes,
                        route_one(snapshot, request, name, find_answer(answers, name), topics));
    }
    pf_routes_look_up(routes, snapshot->parts.rules);
    return routes;
}

static char *workspace_of(const char *home, const char *setting, const PfRequest *request)
{
    if (!setting && request->turn && request->turn->workspace)
        return pf_path_expand(home, request->turn->workspace);
    if (!setting)
        return NULL;
    g_autofree char *pattern = pf_path_expand(home, setting);
    return pf_substitute(pattern, PF_ANY_AGENT, request->agent);
}

/* Rule files are shared with other agents, so only a workspace's files count with their size. */
static size_t weigh(const PfInputs *inputs, const char *workspace)
{
    size_t weight = 4096;
    PF_EACH (PfFile, file, pf_inputs_files(inputs))
        weight +=
            workspace && pf_path_below(workspace, file->path) ? 2048 + pf_file_weight(file) : 512;
    return weight;
}

static PfBuild *build(const PfSnapshot *snapshot, const PfRequest *request,
                      PfComposition *composition, GError **error)
{
    const PfSetup *setup = snapshot->parts.setup;
    const PfSettings *settings = setup->settings;
    const char *home = snapshot->parts.home->folder;
    PfAgentSettings own = pf_settings_for(settings, request->agent);
    g_autofree char *workspace = workspace_of(home, own.workspace, request);
    pf_auto(PfTopics) topics = request->topics ? pf_topics_new(request->topics) : NULL;
    g_autoptr(GPtrArray) routes = route(snapshot, request, composition->answers, topics);
    g_autoptr(GArray) choices = pf_choose(&(PfKeys){
        .base = request->turn ? request->base->routes : routes,
        .turn = request->turn ? routes : NULL,
        .turn_routers = (const char **)snapshot->turn_names->pdata,
    });
    g_autoptr(GPtrArray) clashes = pf_strings_new();
    g_autoptr(GPtrArray) trials =
        pf_trial_set_choose(snapshot->parts.trials, request->agent, clashes);
    PfRecipe recipe = {
        .agent = request->agent,
        .home = home,
        .layout_name = own.layout,
        .layout = g_hash_table_lookup(setup->layouts, own.layout),
        .workspace = workspace,
        .separator = settings->separator,
        .max_file_chars = (size_t)settings->max_file_chars,
        .max_chars = (size_t)own.max_chars,
        .history_window = (size_t)settings->history_window,
        .bounds = setup->bounds,
        .inputs = composition->inputs,
        .routes = routes,
        .choices = choices,
        .base = request->base,
        .turn = request->turn,
        .topics = topics,
        .amnesia = request->amnesia,
        .trials = trials->len ? trials : NULL,
    };
    if (!recipe.layout) {
        g_autofree char *why = g_strjoinv("; ", (char **)setup->problems->pdata);
        return pf_fail_null(error, PF_ERROR_FAILED, "%s has no layout: %s", request->agent, why);
    }
    PfBuild *made = pf_compose(&recipe, error);
    if (made && !request->turn)
        pf_strings_extend(made->problems, clashes);
    composition->weight = made ? made->text->len + weigh(composition->inputs, workspace) : 0;
    return made;
}

PfComposition *pf_snapshot_compose(const PfSnapshot *snapshot, const PfRequest *request,
                                   PfComposition *previous, GError **error)
{
    bool changed = false;
    g_autoptr(GPtrArray) answers =
        ask_routers(snapshot, request, previous ? previous->answers : NULL, &changed);
    if (!answers)
        return NULL;
    bool same = previous && !changed && previous->snapshot == snapshot->serial &&
                previous->build->base == request->base && pf_inputs_hold(previous->inputs);
    if (same && answers == previous->answers)
        return pf_ref(previous);

    pf_auto(PfComposition) next = pf_new(PfComposition, composition_clear);
    next->snapshot = snapshot->serial;
    next->answers = g_steal_pointer(&answers);
    next->inputs = same ? pf_ref(previous->inputs) : pf_inputs_new(snapshot->parts.home->sources);
    next->weight = same ? previous->weight : 0;
    next->build = same ? pf_ref(previous->build) : build(snapshot, request, next, error);
    return next->build ? g_steal_pointer(&next) : NULL;
}

PfBuild *pf_composition_build(const PfComposition *composition)
{
    return composition->build;
}

bool pf_composition_answers_hold(const PfComposition *composition)
{
    PF_EACH (PfAnswer, answer, composition->answers)
        if (!pf_inputs_hold(answer->inputs))
            return false;
    return true;
}

bool pf_composition_holds(const PfComposition *composition)
{
    return pf_composition_answers_hold(composition) && pf_inputs_hold(composition->inputs);
}

size_t pf_composition_weight(const PfComposition *composition)
{
    return composition->weight;
}
