/* Asks the routers, reuses their answers where that is safe, and falls back on last good ones. */
#include "base/path.h"
#include "engine/state.h"

/* Serves a router's reads: live, or else each file as it was when the router last succeeded. */
typedef struct {
    PfEngine *engine;
    const char *router;
    PfInputs *inputs;
    bool recall;
    bool incomplete; /* a file had no last good form */
} Reader;

static char *input_key(const Reader *reader, const char *path)
{
    return g_strjoin(" ", "input", reader->router, path, NULL);
}

static PfText *read_for_router(void *data, const char *written, GError **error)
{
    Reader *reader = data;
    g_autofree char *path = pf_path_expand(reader->engine->folders.home, written);
    if (reader->recall) {
        g_autofree char *key = input_key(reader, path);
        PfText *good;
        reader->incomplete |= !pf_recall_input(reader->engine, key, &good);
        return good;
    }
    PfFile *file = pf_inputs_read(reader->inputs, path, PF_READ_DATA);
    PfText *text = pf_file_is_missing(file) ? NULL : pf_file_decoded(file, error);
    g_prefix_error(error, "%s: ", written);
    return pf_ref(text);
}

static void keep_inputs(const Reader *reader)
{
    PF_EACH (PfFile, file, pf_inputs_files(reader->inputs)) {
        g_autofree char *key = input_key(reader, file->path);
        PfText *text = pf_file_decoded(file, NULL);
        if (text || pf_file_is_missing(file))
            pf_keep_input(reader->engine, key, text);
    }
}

static char *keys_key(const Reader *reader, const char *agent)
{
    return g_strjoin(" ", "keys", reader->router, agent, NULL);
}

/* Shipped routers that read nothing cannot fail, and "no key" is not worth a row for them. */
static void keep_keys(const Reader *reader, const PfRouter *router, const char *agent, char **keys)
{
    PfJournal *journal = reader->engine->journal;
    bool shipped = pf_router_spec(router)->kind == PF_ROUTER_SHIPPED;
    if (shipped && !pf_inputs_files(reader->inputs)->len)
        return;
    g_autofree char *key = keys_key(reader, agent);
    pf_auto(PfText) kept = shipped && !keys[0] ? pf_journal_recall(journal, key) : NULL;
    pf_auto(PfText) lines = pf_rule_format_lines(keys);
    if (!shipped || keys[0] || kept)
        pf_journal_keep(journal, key, lines);
}

static char **last_good(Reader *reader, PfRouter *router, const PfQuestion *question,
                        const PfAnswer *previous, const GError *failure)
{
    /* A broken input: the same router still knows what the last good one said of any agent. */
    if (failure->code == PF_ERROR_INVALID && pf_inputs_files(reader->inputs)->len) {
        PfQuestion again = *question;
        again.quiet = reader->recall = true;
        g_auto(GStrv) keys = pf_router_ask(router, &again, NULL);
        if (keys && !reader->incomplete)
            return g_steal_pointer(&keys);
    }
    if (previous && previous->keys)
        return g_strdupv(previous->keys);
    g_autofree char *key = question->agent ? keys_key(reader, question->agent) : NULL;
    pf_auto(PfText) lines = key ? pf_journal_recall(reader->engine->journal, key) : NULL;
    return lines ? pf_rule_parse_lines(lines->str, lines->len) : NULL;
}

static void answer_clear(void *data)
{
    PfAnswer *answer = data;
    g_free(answer->name);
    g_strfreev(answer->keys);
    g_free(answer->failure);
    pf_unref(answer->inputs);
}

/* With no `agent`, asks which agents there are. An answer about a turn has no last good form. */
static PfAnswer *ask(PfEngine *engine, PfRouter *router, const char *agent, const PfTurn *turn,
                     const PfAnswer *previous)
{
    PfAnswer *answer = pf_new(PfAnswer, answer_clear);
    answer->router = pf_router_serial(router);
    answer->name = g_strdup(pf_router_spec(router)->name);
    answer->asked = g_get_monotonic_time();
    answer->inputs = pf_inputs_new(engine->sources);

    g_autofree char *json = turn ? cJSON_PrintUnformatted(turn->root) : NULL;
    Reader reader = {engine, answer->name, answer->inputs, false, false};
    PfQuestion question = {agent,           json,    turn ? turn->message : NULL,
                           read_for_router, &reader, false};
    g_autoptr(GError) failure = NULL;
    answer->keys = pf_router_ask(router, &question, &failure);
    answer->reusable = (!agent || pf_router_declares_inputs(router)) &&
                       (!failure || failure->code == PF_ERROR_INVALID);
    answer->failure = failure ? g_strdup(failure->message) : NULL;
    if (turn)
        return answer;

    if (failure)
        answer->keys = last_good(&reader, router, &question, previous, failure);
    else
        keep_inputs(&reader);
    if (!failure && agent && !(previous && pf_strv_equal(previous->keys, answer->keys)))
        keep_keys(&reader, router, agent, answer->keys);
    return answer;
}

/* An answer that was asked for after this request came is as fresh as a new one. */
static bool serves(const PfAnswer *answer, const PfRouter *router, int64_t arrival)
{
    return answer && answer->router == pf_router_serial(router) &&
           (answer->reusable || answer->asked >= arrival) && pf_inputs_hold(answer->inputs);
}

static PfAnswer *find_answer(const GPtrArray *answers, const char *name)
{
    PF_EACH (PfAnswer, answer, answers)
        if (g_str_equal(answer->name, name))
            return answer;
    return NULL;
}

static bool is_drop_in(const PfRouter *router)
{
    return pf_router_spec(router)->kind != PF_ROUTER_SHIPPED && pf_router_spec(router)->program;
}

static bool all_serve(const GPtrArray *answers, const GPtrArray *routers, int64_t arrival)
{
    for (guint i = 0; i < routers->len; i++)
        if (i >= answers->len || !serves(answers->pdata[i], routers->pdata[i], arrival))
            return false;
    return answers->len == routers->len;
}

PfAnswers pf_routing_update(PfEngine *engine, const PfWorld *world, PfSlot *slot, int64_t arrival)
{
    const GPtrArray *routers = slot->turn ? world->turn_routers : world->base_routers;
    if (all_serve(slot->answers, routers, arrival))
        return PF_ANSWERS_SAME;

    PfAnswers outcome = PF_ANSWERS_SAME;
    g_autoptr(GPtrArray) answers = g_ptr_array_new_full(routers->len, pf_unref);
    PF_EACH (PfRouter, router, routers) {
        PfAnswer *old = find_answer(slot->answers, pf_router_spec(router)->name);
        bool reuse = serves(old, router, arrival);
        if (!reuse && !arrival && is_drop_in(router))
            return PF_ANSWERS_UNKNOWN;
        PfAnswer *now = reuse ? pf_ref(old) : ask(engine, router, slot->agent, slot->turn, old);
        g_ptr_array_add(answers, now);
        if (!old || !pf_strv_equal(old->keys, now->keys) || g_strcmp0(old->failure, now->failure))
            outcome = PF_ANSWERS_CHANGED;
    }
    pf_set(&slot->answers, g_steal_pointer(&answers), g_ptr_array_unref);
    return outcome;
}

bool pf_routing_holds(const PfSlot *slot)
{
    PF_EACH (PfAnswer, answer, slot->answers)
        if (!pf_inputs_hold(answer->inputs))
            return false;
    return true;
}

static PfRoute *match_keys(const PfRules *rules, const char *router, char *const *keys)
{
    PfRoute *route = pf_route_new(router);
    PF_EACH_STRING (key, keys) {
        g_autofree char *rule = g_strconcat(router, ":", key, NULL);
        pf_route_add(route, key, pf_rules_get(rules, rule));
    }
    return route;
}

/* The route of a router that is no program: mention, or a field of the turn's context. */
static PfRoute *route_turn(const PfWorld *world, const PfRules *rules, const char *name,
                           const PfTurn *turn)
{
    bool is_mention = g_str_equal(name, PF_MENTION);
    g_auto(GStrv) keys = is_mention
                             ? pf_strings_end(pf_rulebook_mentions(world->book, turn->message))
                             : pf_json_to_strv(pf_json_get(turn->context, name));
    PfRoute *route = match_keys(rules, name, keys);
    route->by_message = is_mention;
    return route;
}

GPtrArray *pf_routing_routes(const PfWorld *world, const PfRules *rules, const PfSlot *slot)
{
    GPtrArray *routes = g_ptr_array_new_with_free_func(pf_unref);
    PF_EACH (char, name, world->order) {
        const PfAnswer *answer = find_answer(slot->answers, name);
        if (answer) {
            PfRoute *route = match_keys(rules, name, answer->keys);
            route->failure = g_strdup(answer->failure);
            route->lost = !answer->keys;
            route->by_message = slot->turn;
            g_ptr_array_add(routes, route);
        } else if (slot->turn && !g_hash_table_contains(world->routers->by_name, name)) {
            g_ptr_array_add(routes, route_turn(world, rules, name, slot->turn));
        }
    }
    return routes;
}

static void add_agents(GPtrArray *agents, const char *const *ids)
{
    PF_EACH_STRING (id, ids)
        if (pf_check_id("agent", id, NULL))
            g_ptr_array_add(agents, g_strdup(id));
}

static void add_roster(PfEngine *engine, PfRouter *router, bool peek, GPtrArray *agents,
                       GPtrArray *problems)
{
    const char *name = pf_router_spec(router)->name;
    pf_auto(PfAnswer) answer = pf_lru_get(engine->rosters, name);
    if (!serves(answer, router, INT64_MAX) && !(peek && is_drop_in(router))) {
        pf_set(&answer, ask(engine, router, NULL, NULL, answer), pf_unref);
        pf_lru_put(engine->rosters, name, answer, 1);
    }
    if (answer)
        add_agents(agents, (const char **)answer->keys);
    if (answer && answer->failure && problems && !is_drop_in(router))
        pf_strings_add(problems, "%s%s", answer->failure, answer->keys ? PF_LAST_GOOD_ANSWER : "");
}

GPtrArray *pf_routing_agents(PfEngine *engine, const PfWorld *world, bool peek, GPtrArray *problems)
{
    GPtrArray *agents = pf_strings_new();
    g_autoptr(GPtrArray) with_rules = pf_rules_keys(world->book->rules, "agent-id");
    g_autofree void **with_settings =
        g_hash_table_get_keys_as_array(world->setup->settings->agents, NULL);
    add_agents(agents, (const char **)with_rules->pdata);
    add_agents(agents, (const char **)with_settings);

    /* The ego file lists agents even where a drop-in has replaced the router that reads it. */
    PF_EACH (char, name, world->order) {
        PfRouter *shipped = g_hash_table_lookup(world->routers->shipped, name);
        PfRouter *router = g_hash_table_lookup(world->routers->by_name, name);
        if (shipped || (router && pf_router_spec(router)->kind == PF_ROUTER_MODULE))
            add_roster(engine, shipped ? shipped : router, peek, agents,
                       shipped == router ? problems : NULL);
    }
    pf_strings_sort_unique(agents);
    return agents;
}

GPtrArray *pf_engine_agents(PfEngine *engine, GError **error)
{
    pf_auto(PfWorld) world = pf_world_require(engine, error);
    return world ? pf_routing_agents(engine, world, false, NULL) : NULL;
}

bool pf_engine_check_reader(pid_t pid, GError **error)
{
    return !pf_routers_catch(pid) ||
           pf_fail(error, PF_ERROR_DENIED, "a router must not read the mount");
}
