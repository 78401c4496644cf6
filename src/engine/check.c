/* Everything that is wrong with a home, found without serving anything. */
#include "engine/state.h"

typedef struct {
    PfEngine *engine;
    const PfWorld *world;
    GPtrArray *problems;
    GPtrArray *warnings;
    GHashTable *given; /* each ROUTER:KEY that some agent got */
} Check;

static void note_routes(Check *check, const PfBuild *build)
{
    PF_EACH (PfRoute, route, build->routes) {
        /* Most agents have no rule of their own, and need none. */
        bool needs_rule =
            !g_str_equal(route->router, "agent-id") && !g_str_equal(route->router, "always");
        PF_EACH (PfMatch, match, route->matches) {
            if (g_hash_table_add(check->given, g_strdup(match->rule)) && !match->paths &&
                needs_rule)
                pf_strings_add(check->warnings, "%s has the key %s, which has no rule",
                               build->agent, match->rule);
        }
    }
}

static void check_agent(Check *check, const char *agent)
{
    g_autoptr(GError) error = NULL;
    pf_auto(PfPrompt) prompt = pf_engine_prompt(check->engine, agent, &error);
    if (!prompt) {
        pf_strings_add(check->problems, "%s", error->message);
        return;
    }
    pf_strings_extend(check->problems, prompt->build->problems);
    note_routes(check, prompt->build);
    if (!prompt->build->chars)
        pf_strings_add(check->warnings, "%s has an empty prompt", agent);
    PF_EACH (PfPart, part, prompt->build->parts)
        if (part->status == PF_PART_TRIMMED || part->status == PF_PART_DROPPED ||
            (part->reason && (part->status == PF_PART_INCLUDED || part->optional) &&
             part->status != PF_PART_ABSENT && part->status != PF_PART_EMPTY))
            pf_strings_add(check->warnings, "%s: %s", part->path ? part->path : part->name,
                           part->reason);
}

/* No agent's prompt has shown this rule's includes, so it is composed alone. */
static void check_unseen(Check *check, size_t index, const char *router, const char *key,
                         GHashTable *composed)
{
    const PfSettings *settings = check->world->setup->settings;
    char **paths = pf_rules_paths(check->world->book->rules, index);
    g_autoptr(GPtrArray) routes = g_ptr_array_new_with_free_func(pf_unref);
    g_ptr_array_add(routes, pf_route_new(router));
    pf_route_add(routes->pdata[0], key)->paths = paths;
    if (!g_hash_table_add(composed, g_strjoinv("\n", paths)))
        return;

    g_autoptr(GPtrArray) sections = g_ptr_array_new();
    PfSection section = {.kind = PF_SECTION_RULES};
    g_ptr_array_add(sections, &section);
    pf_auto(PfInputs) inputs = pf_inputs_new(check->engine->sources);
    PfRecipe recipe = {
        .agent = "any",
        .home = check->engine->folders.home,
        .layout = &(PfLayout){sections, sections},
        .separator = settings->separator,
        .bounds = check->world->setup->bounds,
        .inputs = inputs,
        .routes = routes,
    };
    g_autoptr(GError) error = NULL;
    pf_auto(PfBuild) build = pf_compose(&recipe, &error);
    if (build)
        pf_strings_extend(check->problems, build->problems);
    else
        pf_strings_add(check->problems, "%s:%s: %s", router, key, error->message);
}

static void check_rules(Check *check)
{
    const PfWorld *world = check->world;
    const char *const *known = (const char **)world->order->pdata;
    g_autoptr(GHashTable) composed = pf_table_new(NULL);
    for (size_t i = 0; i < pf_rules_count(world->book->rules); i++) {
        g_autofree char *name = pf_rules_name(world->book->rules, i);
        if (g_hash_table_contains(check->given, name))
            continue;
        char *key = name;
        strsep(&key, ":");
        const PfRouter *router = g_hash_table_lookup(world->routers->by_name, name);
        if (!g_strv_contains(known, name))
            pf_strings_add(
                check->warnings,
                "no agent gets the rule %s:%s, whose router is unknown; did you mean \"%s\"?", name,
                key, pf_nearest(name, known));
        else if (router && !pf_router_wants_turn(router))
            pf_strings_add(check->warnings, "no agent gets the rule %s:%s", name, key);
        check_unseen(check, i, name, key, composed);
    }
}

cJSON *pf_engine_check(PfEngine *engine, PfProgressFunc *progress)
{
    pf_auto(PfWorld) world = pf_world_get(engine);
    g_autoptr(GPtrArray) problems = pf_strings_new();
    g_autoptr(GPtrArray) warnings = pf_strings_new();
    g_autoptr(GHashTable) given = pf_table_new(NULL);
    g_autoptr(GPtrArray) agents =
        world->error ? pf_strings_new() : pf_known_agents(engine, world, false, problems);
    Check check = {engine, world, problems, warnings, given};

    pf_world_problems(world, problems);
    for (guint i = 0; i < agents->len; i++) {
        check_agent(&check, agents->pdata[i]);
        progress(i + 1, agents->len);
    }
    if (!world->error) {
        pf_strings_extend(warnings, world->routers->warnings);
        check_rules(&check);
    }
    pf_strings_sort_unique(problems);
    pf_strings_sort_unique(warnings);

    cJSON *report = cJSON_CreateObject();
    cJSON_AddBoolToObject(report, "healthy", !problems->len);
    pf_json_put_strings(report, "problems", problems);
    pf_json_put_strings(report, "warnings", warnings);
    pf_json_put_int(report, "agents", agents->len);
    pf_json_put_int(report, "rules",
                    world->error ? 0 : (int64_t)pf_rules_count(world->book->rules));
    return report;
}
