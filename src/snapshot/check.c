#include "snapshot/check.h"

#include "compose/lint.h"
#include "compose/projectcheck.h"
#include "snapshot/composition.h"
#include "snapshot/private.h"
#include "snapshot/turntext.h"
#include "snapshot/warnings.h"

typedef struct {
    const PfSnapshot *snapshot;
    GPtrArray *problems;
    PfWarnings *warnings;
    PfLinter *linter;
    GHashTable *given;    /* each ROUTER:KEY that some agent got */
    GHashTable *reached;  /* "RULE\nENTRY" for each entry with conditions that some agent can get */
    GHashTable *composed; /* of PfBuild: rules that were composed alone, by their paths */
    GPtrArray *turn_rules; /* of TurnRule */
} Check;

/* A rule that a turn of any agent can bring in. */
typedef struct {
    PfRoute *route;
    const PfBuild *alone;
} TurnRule;

static void turn_rule_clear(void *data)
{
    pf_unref(((TurnRule *)data)->route);
}

/* Most agents have no rule of their own and need none, and a home needs no always:always. */
static bool needs_rules(const Check *check, const char *name)
{
    if (g_str_equal(name, PF_ALWAYS))
        return pf_snapshot_dropin(check->snapshot, name);
    return !g_str_equal(name, PF_AGENT_ID);
}

static void check_routes(Check *check, const PfBuild *build)
{
    PF_EACH (PfRoute, route, build->routes) {
        PF_EACH (PfMatch, match, route->matches) {
            if (match->entries && !g_hash_table_contains(check->given, match->rule))
                g_hash_table_add(check->given, g_strdup(match->rule));
            if (!match->entries && needs_rules(check, route->router))
                pf_warn(check->warnings, build->agent, "a key has no rule: %s", match->rule);
        }
    }
}

/* `agent` is NULL for a rule that was composed alone. */
static void check_file(Check *check, const PfBuild *build, const char *agent, PfFile *file)
{
    const PfLint *lint = pf_lint(check->linter, file);
    PF_EACH (char, warning, lint->warnings)
        pf_warn(check->warnings, agent, "%s", warning);
    PF_EACH (PfRoute, route, build->routes) {
        const char *place = g_hash_table_lookup(lint->variables, route->router);
        if (place && !route->matches->len && !route->lost)
            pf_warn(check->warnings, agent,
                    "%s: {{prismfacet.%s}} is empty, since the router gives no key", place,
                    route->router);
    }
}

static void check_parts(Check *check, const PfBuild *build, const char *agent)
{
    pf_build_problems(build, check->problems);
    PF_EACH (PfPart, part, build->parts) {
        if (part->status == PF_PART_TRIMMED || part->status == PF_PART_DROPPED ||
            (part->reason && (part->status == PF_PART_INCLUDED || part->optional) &&
             part->status != PF_PART_ABSENT && part->status != PF_PART_EMPTY))
            pf_warn(check->warnings, agent, "%s: %s", part->path ? part->path : part->name,
                    part->reason);
        /* An empty header is the way to have none. */
        if (part->section == PF_SECTION_HEADER && part->status == PF_PART_EMPTY)
            continue;
        g_autoptr(GPtrArray) files = pf_part_all_files(part);
        PF_EACH (PfFile, file, files)
            check_file(check, build, agent, file);
    }
}

/* A turn can drop neither its rules nor anything of the base. */
static void check_turn_budget(Check *check, PfBuild *base, const TurnRule *rule)
{
    const PfSettings *settings = check->snapshot->parts.setup->settings;
    size_t budget = (size_t)pf_settings_for(settings, base->agent).max_chars;
    /* A base that is too long by itself is a problem already, and no fault of the rule. */
    size_t before = base->over_budget ? 0 : base->chars + strlen(settings->separator);
    if (!budget || !rule->alone || before + rule->alone->chars <= budget ||
        !pf_snapshot_turns_get_rules(check->snapshot, base))
        return;
    /* The sum is too high if the base has some of the rule's files already. */
    pf_auto(PfBuild) turn = pf_snapshot_route_alone(check->snapshot, rule->route, base, NULL);
    if (!turn || turn->chars > budget)
        pf_warn(check->warnings, base->agent,
                "the rule %s, of %zu characters, puts each turn that gets it over maxChars (%zu)",
                ((PfMatch *)rule->route->matches->pdata[0])->rule, rule->alone->chars, budget);
}

/* Composes some entries of the rule `name` by themselves, and checks their files the first time. */
static TurnRule *compose_alone(Check *check, const char *name, char *const *lines)
{
    g_autofree char *router = g_strndup(name, strcspn(name, ":"));
    g_autofree char *joined = g_strjoinv("\n", (char **)lines);
    TurnRule *rule = pf_new(TurnRule, turn_rule_clear);
    rule->route = pf_route_new(router, (char *[]){strchr(name, ':') + 1, NULL});
    ((PfMatch *)rule->route->matches->pdata[0])->entries = pf_entries_parse(lines);
    if ((rule->alone = g_hash_table_lookup(check->composed, joined)))
        return rule;
    g_autoptr(GError) error = NULL;
    PfBuild *build = pf_snapshot_route_alone(check->snapshot, rule->route, NULL, &error);
    if (build) {
        g_hash_table_insert(check->composed, g_steal_pointer(&joined), build);
        check_parts(check, build, NULL);
    } else {
        pf_strings_add(check->problems, "%s: %s", name, error->message);
    }
    rule->alone = build;
    return rule;
}

static void check_choices(Check *check, PfBuild *base)
{
    g_autoptr(GArray) choices =
        pf_choose(&(PfKeys){base->routes, NULL, (const char **)check->snapshot->turn_names->pdata});
    for (guint i = 0; i < choices->len; i++) {
        const PfChoice *choice = &g_array_index(choices, PfChoice, i);
        if (choice->entry && choice->entry->conditions->len && choice->verdict != PF_LEFT_OUT)
            g_hash_table_add(check->reached,
                             g_strconcat(choice->rule, "\n", choice->entry->text, NULL));
        if (!choice->entry || choice->verdict != PF_FOR_TURNS)
            continue;
        pf_auto(TurnRule) rule =
            compose_alone(check, choice->rule, (char *[]){choice->entry->text, NULL});
        check_turn_budget(check, base, rule);
    }
}

static void check_workspace(Check *check, const char *agent)
{
    const PfSetup *setup = check->snapshot->parts.setup;
    PfAgentSettings own = pf_settings_for(setup->settings, agent);
    pf_auto(PfInputs) inputs = pf_inputs_new(check->snapshot->parts.home->sources);
    PfRecipe recipe = {
        .agent = agent,
        .home = check->snapshot->parts.home->folder,
        .layout = g_hash_table_lookup(setup->layouts, own.layout),
        .bounds = setup->bounds,
        .inputs = inputs,
    };
    g_autoptr(GPtrArray) warnings = pf_strings_new();
    pf_check_workspace(&recipe, own.workspace, own.workspace != setup->settings->all.workspace,
                       warnings);
    PF_EACH (char, warning, warnings)
        pf_warn(check->warnings, agent, "%s", warning);
}

static void check_agent(Check *check, const char *agent)
{
    check_workspace(check, agent);
    g_autoptr(GError) error = NULL;
    PfRequest request = {agent, .arrival = pf_now()};
    pf_auto(PfComposition) made = pf_snapshot_compose(check->snapshot, &request, NULL, &error);
    if (!made) {
        pf_strings_add(check->problems, "%s", error->message);
        return;
    }
    PfBuild *build = pf_composition_build(made);
    check_routes(check, build);
    check_parts(check, build, agent);
    check_choices(check, build);
    PF_EACH (TurnRule, rule, check->turn_rules)
        check_turn_budget(check, build, rule);
    if (!build->chars)
        pf_warn(check->warnings, agent, "an empty prompt is served");
}

/* Returns whether its conditions are sound, and so can be left aside to compose its files. */
static bool check_conditions(Check *check, const char *name, const PfEntry *entry, bool *on_base)
{
    bool sound = !entry->fault;
    PF_EACH (PfCondition, condition, entry->conditions) {
        sound &= pf_snapshot_check_router(check->snapshot, condition->router, NULL);
        *on_base |= !pf_snapshot_is_turn_router(check->snapshot, condition->router);
        if (g_str_equal(condition->router, PF_MENTION) && strchr(condition->key, '*') &&
            !g_str_equal(condition->key, "*"))
            pf_warn(check->warnings, NULL,
                    "%s: %s: a * in a mention fits only phrases that are written out elsewhere in "
                    "the rules, not all of the message",
                    name, condition->text);
    }
    g_autoptr(GError) error = NULL;
    bool was_reported = !sound && g_hash_table_contains(check->given, name);
    if (!sound && !was_reported &&
        !pf_snapshot_check_entry(check->snapshot, entry->text, false, &error))
        pf_strings_add(check->problems, "%s: %s", name, error->message);
    return sound;
}

/* Checks the entries of a rule that no agent's base may have shown. */
static void check_entries(Check *check, const char *name, char *const *lines, bool of_turns)
{
    bool given = g_hash_table_contains(check->given, name);
    g_autoptr(GPtrArray) entries = pf_entries_parse(lines);
    g_autoptr(GPtrArray) plain = pf_strings_new();
    PF_EACH (PfEntry, entry, entries) {
        bool on_base = false;
        if (!entry->conditions->len && !entry->fault) {
            g_ptr_array_add(plain, g_strdup(entry->text));
        } else if (check_conditions(check, name, entry, &on_base)) {
            pf_auto(TurnRule) rule = compose_alone(check, name, (char *[]){entry->text, NULL});
            g_autofree char *key = g_strconcat(name, "\n", entry->text, NULL);
            if (of_turns && !on_base)
                g_ptr_array_add(check->turn_rules, pf_ref(rule));
            if (given && !g_hash_table_contains(check->reached, key))
                pf_warn(check->warnings, NULL, "no agent meets the conditions in %s: %s", name,
                        entry->text);
        }
    }
    pf_auto(TurnRule) rule =
        plain->len && !given ? compose_alone(check, name, (char **)plain->pdata) : NULL;
    if (rule && of_turns)
        g_ptr_array_add(check->turn_rules, pf_ref(rule));
}

static void warn_of_unused(Check *check, const char *router, const char *key)
{
    const char *const *known = (const char **)check->snapshot->order->pdata;
    bool is_known = g_strv_contains(known, router);
    g_autofree char *hint = is_known ? g_strdup("") : pf_suggest(router, known);
    pf_warn(check->warnings, NULL, "no agent gets the rule %s:%s%s%s", router, key,
            is_known ? "" : ", whose router is unknown", hint);
}

/* Checks either the rules of turns, or all the others. */
static void check_rules(Check *check, bool of_turns)
{
    const PfRules *rules = check->snapshot->parts.rules;
    for (size_t i = 0; i < pf_rules_count(rules); i++) {
        g_autofree char *name = pf_rules_name(rules, i);
        g_autofree char *router = g_strndup(name, strcspn(name, ":"));
        if (pf_snapshot_is_turn_router(check->snapshot, router) != of_turns)
            continue;
        bool given = g_hash_table_contains(check->given, name);
        if (strchr(name, '*') && !given)
            pf_warn(check->warnings, NULL,
                    "the rule %s has a * in its name, which must match exactly; to match many "
                    "keys, write \"PATH if %s\" in always:always",
                    name, name);
        else if (!of_turns && !given)
            warn_of_unused(check, router, strchr(name, ':') + 1);
        g_auto(GStrv) lines = pf_rules_paths(rules, i);
        check_entries(check, name, lines, of_turns);
    }
}

/* Returns how many agents there are. */
static guint check_home(const PfSnapshot *snapshot, GPtrArray *problems, PfWarnings *warnings,
                        PfProgressFunc *progress)
{
    g_autoptr(GPtrArray) variables = pf_strings_new();
    pf_strings_add(variables, "agent");
    PF_EACH (char, name, snapshot->order)
        if (!pf_snapshot_is_turn_router(snapshot, name))
            pf_strings_add(variables, "%s", name);
    pf_auto(PfLinter) linter =
        pf_linter_new(snapshot->parts.home->folder, snapshot->parts.setup->bounds,
                      snapshot->parts.home->sources, (const char **)variables->pdata);
    PF_EACH (PfTrial, trial, pf_snapshot_trials(snapshot))
        PF_EACH (PfStandIn, stand_in, trial->stand_ins)
            pf_linter_add_stand_in(linter, stand_in->path, stand_in->original);
    g_autoptr(GHashTable) given = pf_table_new(NULL);
    g_autoptr(GHashTable) reached = pf_table_new(NULL);
    g_autoptr(GHashTable) composed = pf_table_new(pf_unref);
    g_autoptr(GPtrArray) turn_rules = g_ptr_array_new_with_free_func(pf_unref);
    g_autoptr(GPtrArray) agents = pf_snapshot_agents(snapshot, PF_RUN_ALL);
    Check check = {snapshot, problems, warnings, linter, given, reached, composed, turn_rules};

    g_autoptr(GPtrArray) general = pf_strings_new();
    pf_strings_extend(general, snapshot->parts.routers->warnings);
    pf_agent_warnings(snapshot, general);
    g_autoptr(GPtrArray) stand_ins = pf_snapshot_try_stand_ins(snapshot, general);
    PF_EACH (PfBuild, build, stand_ins)
        check_parts(&check, build, NULL);
    PF_EACH (char, warning, general)
        pf_warn(warnings, NULL, "%s", warning);
    check_rules(&check, true);
    for (guint i = 0; i < agents->len; i++) {
        check_agent(&check, agents->pdata[i]);
        progress(i + 1, agents->len);
    }
    check_rules(&check, false);
    return agents->len;
}

cJSON *pf_snapshot_check(const PfSnapshot *snapshot, PfProgressFunc *progress)
{
    g_autoptr(GPtrArray) problems = pf_strings_new();
    pf_auto(PfWarnings) warnings = pf_warnings_new();
    pf_snapshot_problems(snapshot, problems);
    guint agents =
        pf_snapshot_error(snapshot) ? 0 : check_home(snapshot, problems, warnings, progress);
    g_autoptr(GPtrArray) lines = pf_warnings_lines(warnings);
    pf_strings_sort_unique(problems);

    cJSON *report = cJSON_CreateObject();
    cJSON_AddBoolToObject(report, "healthy", !problems->len);
    pf_json_put_strings(report, "problems", problems);
    pf_json_put_strings(report, "warnings", lines);
    pf_json_put_int(report, "agents", agents);
    pf_json_put_int(report, "rules",
                    pf_snapshot_error(snapshot) ? 0
                                                : (int64_t)pf_rules_count(snapshot->parts.rules));
    return report;
}
