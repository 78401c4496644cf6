/* Keeps the world current. Each of its three parts is reloaded only when its own inputs change. */
#include "base/path.h"
#include "engine/state.h"

static void world_clear(void *data)
{
    PfWorld *world = data;
    g_ptr_array_unref(world->order);
    g_ptr_array_unref(world->base_routers);
    g_ptr_array_unref(world->turn_routers);
    pf_unref(world->setup);
    pf_unref(world->book);
    pf_unref(world->routers);
}

bool pf_world_holds(const PfWorld *world)
{
    return pf_inputs_hold(world->setup->inputs) &&
           (!world->book ||
            (pf_inputs_hold(world->book->inputs) && pf_routers_hold(world->routers)));
}

static GPtrArray *built_in_names(const PfSettings *settings)
{
    GPtrArray *names = pf_strings_new();
    pf_strings_add(names, PF_MENTION);
    pf_strings_extend_strv(names, settings->context_fields);
    return names;
}

static void load_routers(PfEngine *engine, PfWorld *world, const PfWorld *old, bool reload)
{
    if (!reload && old && old->setup == world->setup && pf_routers_hold(old->routers)) {
        world->routers = pf_ref(old->routers);
        return;
    }
    const char *home = engine->folders.home;
    const PfSettings *settings = world->setup->settings;
    g_autofree char *folder = pf_path_expand(home, settings->routers_dir);
    g_autofree char *ego = pf_path_expand(home, settings->ego);
    g_autoptr(GPtrArray) reserved = built_in_names(settings);
    pf_strings_add(reserved, "agent"); /* a variable */
    PfRouterPlan plan = {
        .home = home,
        .folder = folder,
        .ego = ego,
        .ego_fields = settings->ego_fields,
        .reserved = (char **)reserved->pdata,
        .reload = reload,
    };
    world->routers = pf_routers_load(&plan, old ? old->routers : NULL, engine->sources);
}

static void add_name(void *name, void *router, void *names)
{
    pf_strings_add(names, "%s", (char *)name);
}

static void arrange_routers(PfWorld *world)
{
    const PfSettings *settings = world->setup->settings;
    g_autoptr(GPtrArray) rest = built_in_names(settings);
    g_hash_table_foreach(world->routers->by_name, add_name, rest);
    pf_strings_sort_unique(rest);

    guint index;
    PF_EACH_STRING (name, settings->order)
        if (g_ptr_array_find_with_equal_func(rest, name, g_str_equal, &index))
            g_ptr_array_add(world->order, g_ptr_array_steal_index(rest, index));
    pf_strings_extend(world->order, rest);

    PF_EACH (char, name, world->order) {
        PfRouter *router = g_hash_table_lookup(world->routers->by_name, name);
        if (router)
            g_ptr_array_add(
                pf_router_wants_turn(router) ? world->turn_routers : world->base_routers, router);
    }
}

static PfWorld *load(PfEngine *engine, const PfWorld *old, bool reload)
{
    PfWorld *world = pf_new(PfWorld, world_clear);
    world->serial = pf_serial();
    world->order = pf_strings_new();
    world->base_routers = g_ptr_array_new();
    world->turn_routers = g_ptr_array_new();
    world->setup = old && pf_inputs_hold(old->setup->inputs)
                       ? pf_ref(old->setup)
                       : pf_setup_load(engine, !old || old->setup->error);
    world->error = world->setup->error;
    if (world->error)
        return world;

    load_routers(engine, world, old, reload);
    arrange_routers(world);

    g_autofree char *path =
        pf_path_expand(engine->folders.home, world->setup->settings->rules_file);
    PfRulebook *book = old ? old->book : NULL;
    world->book = book && g_str_equal(book->path, path) && pf_inputs_hold(book->inputs)
                      ? pf_ref(book)
                      : pf_rulebook_load(engine, path, book);
    world->error = world->book->rules ? NULL : world->book->fault;
    return world;
}

static PfWorld *latest(PfEngine *engine)
{
    PF_LOCK(&engine->lock);
    return pf_ref(engine->world);
}

static PfWorld *renew(PfEngine *engine, bool reload)
{
    PF_LOCK(&engine->loading);
    pf_auto(PfWorld) old = latest(engine);
    if (!reload && old && pf_world_holds(old))
        return g_steal_pointer(&old);
    PfWorld *world = load(engine, old, reload);
    PF_LOCK(&engine->lock);
    pf_replace(&engine->world, world);
    return world;
}

PfWorld *pf_world_get(PfEngine *engine)
{
    pf_sources_sync(engine->sources);
    PfWorld *world = latest(engine);
    if (world && pf_world_holds(world))
        return world;
    pf_unref(world);
    world = renew(engine, false);
    if (!world->error && !world->book->journalled)
        pf_rulebook_journal(engine, world->book, false, NULL);
    return world;
}

PfWorld *pf_world_require(PfEngine *engine, GError **error)
{
    pf_auto(PfWorld) world = pf_world_get(engine);
    if (world->error)
        return pf_fail_null(error, PF_ERROR_FAILED, "%s", world->error->message);
    return g_steal_pointer(&world);
}

void pf_world_problems(const PfWorld *world, GPtrArray *problems)
{
    pf_strings_extend(problems, world->setup->problems);
    if (world->routers)
        pf_strings_extend(problems, world->routers->problems);
    if (world->error)
        pf_strings_add(problems, "%s", world->error->message);
    else if (world->book->fault)
        pf_strings_add(problems, "%s; the last good rules stay in force%s",
                       world->book->fault->message,
                       world->book->missing ? " (for none, write {} to the file)" : "");
}

void pf_engine_problems(PfEngine *engine, GPtrArray *problems)
{
    pf_auto(PfWorld) world = pf_world_get(engine);
    pf_world_problems(world, problems);
}

bool pf_engine_reload_routers(PfEngine *engine, GError **error)
{
    pf_sources_sync(engine->sources);
    pf_auto(PfWorld) world = renew(engine, true);
    if (world->error)
        return pf_fail(error, PF_ERROR_FAILED, "%s", world->error->message);
    return true;
}
