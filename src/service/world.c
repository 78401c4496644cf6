/* Keeps the world current. Each of its four parts is reloaded only when its own inputs change. */
#include "base/path.h"
#include "service/state.h"

static void world_clear(void *data)
{
    PfWorld *world = data;
    g_ptr_array_unref(world->order);
    g_ptr_array_unref(world->base_routers);
    g_ptr_array_unref(world->turn_routers);
    pf_unref(world->setup);
    pf_unref(world->book);
    pf_unref(world->ego_file);
    pf_unref(world->routers);
}

bool pf_world_holds(const PfWorld *world)
{
    return pf_inputs_hold(world->setup->inputs) &&
           (!world->book ||
            (pf_inputs_hold(world->book->inputs) && pf_inputs_hold(world->ego_file->inputs) &&
             pf_routers_hold(world->routers)));
}

static void add_name(void *name, void *router, void *names)
{
    pf_strings_add(names, "%s", (char *)name);
}

static void arrange_routers(PfWorld *world)
{
    const PfSettings *settings = world->setup->settings;
    g_autoptr(GPtrArray) rest = pf_shipped_names(settings);
    pf_strings_add(rest, PF_MENTION);
    pf_strings_extend_strv(rest, settings->context_fields);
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

static PfWorld *load(PfService *service, const PfWorld *old, bool reload)
{
    PfWorld *world = pf_new(PfWorld, world_clear);
    world->serial = pf_serial();
    world->order = pf_strings_new();
    world->base_routers = g_ptr_array_new();
    world->turn_routers = g_ptr_array_new();
    world->setup = old && pf_inputs_hold(old->setup->inputs)
                       ? pf_ref(old->setup)
                       : pf_setup_load(service, !old || old->setup->error);
    world->error = world->setup->error;
    if (world->error)
        return world;

    const PfSettings *settings = world->setup->settings;
    world->book = pf_rulebook_load(service, settings, old ? old->book : NULL);
    world->ego_file = old && old->setup == world->setup && pf_inputs_hold(old->ego_file->inputs)
                          ? pf_ref(old->ego_file)
                          : pf_ego_file_load(service, settings);
    world->routers = pf_dropins_load(service, world, old, reload);
    arrange_routers(world);
    world->error = world->book->rules ? NULL : world->book->fault;
    return world;
}

static PfWorld *latest(PfService *service)
{
    PF_LOCK(&service->lock);
    return pf_ref(service->world);
}

static PfWorld *renew(PfService *service, bool reload)
{
    PF_LOCK(&service->loading);
    pf_auto(PfWorld) old = latest(service);
    if (!reload && old && pf_world_holds(old))
        return g_steal_pointer(&old);
    PfWorld *world = load(service, old, reload);
    PF_LOCK(&service->lock);
    pf_replace(&service->world, world);
    return world;
}

PfWorld *pf_world_get(PfService *service)
{
    pf_sources_sync(service->sources);
    PfWorld *world = latest(service);
    if (world && pf_world_holds(world))
        return world;
    pf_unref(world);
    world = renew(service, false);
    if (!world->error && !world->book->journalled)
        pf_rulebook_journal(service, world->book, false, NULL);
    return world;
}

PfWorld *pf_world_require(PfService *service, GError **error)
{
    pf_auto(PfWorld) world = pf_world_get(service);
    if (world->error)
        return pf_fail_null(error, PF_ERROR_FAILED, "%s", world->error->message);
    return g_steal_pointer(&world);
}

void pf_world_problems(const PfWorld *world, GPtrArray *problems)
{
    pf_strings_extend(problems, world->setup->problems);
    if (world->routers)
        pf_strings_extend(problems, world->routers->problems);
    if (world->ego_file && world->ego_file->fault)
        pf_strings_add(problems, "%s%s", world->ego_file->fault,
                       world->ego_file->ego ? PF_LAST_GOOD_ANSWER : "");
    if (world->error)
        pf_strings_add(problems, "%s", world->error->message);
    else if (world->book->fault)
        pf_strings_add(problems, "%s; the last good rules stay in force%s",
                       world->book->fault->message,
                       world->book->missing ? " (for none, write {} to the file)" : "");
}

void pf_service_problems(PfService *service, GPtrArray *problems)
{
    pf_auto(PfWorld) world = pf_world_get(service);
    pf_world_problems(world, problems);
}

bool pf_service_reload_routers(PfService *service, GError **error)
{
    pf_sources_sync(service->sources);
    pf_auto(PfWorld) world = renew(service, true);
    if (world->error)
        return pf_fail(error, PF_ERROR_FAILED, "%s", world->error->message);
    return true;
}
