/* libFuzzer targets for the parsing that we wrote. PF_FUZZ_TARGET picks one. */
#include "base/ids.h"
#include "base/io.h"
#include "cli/hook_input.h"
#include "compose/composer.h"
#include "compose/registry.h"
#include "config/members.h"
#include "config/settings.h"
#include "fs/ask.h"
#include "fs/rulename.h"
#include "history/history.h"
#include "journal/journal.h"
#include "mcp/mcp.h"
#include "router/wire.h"
#include "rules/choice.h"
#include "rules/edit.h"
#include "rules/lines.h"
#include "source/decode.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void require_text(const char *text)
{
    g_assert_true(g_utf8_validate(text, -1, NULL));
}

static void fuzz_rule_write(PfText *bytes)
{
    g_strfreev(pf_lines_decode(bytes->str, bytes->len, false, NULL));
    g_auto(GStrv) paths = pf_lines_decode(bytes->str, bytes->len, true, NULL);
    g_autofree char *name = pf_rule_from_file_name(bytes->str);
    if (!paths)
        return;
    PfEdit edit = {PF_EDIT_SET, pf_rule_check_name(name, NULL) ? name : "a:b", paths};
    pf_auto(PfRules) none = pf_rules_empty();
    g_autoptr(GPtrArray) deltas = pf_edits_resolve(none, &edit, 1, NULL);
    pf_auto(PfRules) rules = pf_rules_apply(none, deltas);
    pf_auto(PfRules) reread = pf_rules_parse("f", pf_rules_text(rules), NULL);
    g_auto(GStrv) stored = pf_rules_get(reread, edit.name);
    g_assert_true(pf_strv_equal(stored, paths));
}

/* The first line is an entry, and then a path; the other lines are conditions for that path. */
static void fuzz_entry(PfText *bytes)
{
    pf_auto(PfText) decoded = pf_decode(bytes, NULL);
    g_auto(GStrv) lines = g_strsplit(decoded ? decoded->str : "", "\n", -1);
    if (!*lines)
        return;
    pf_auto(PfEntry) entry = pf_entry_parse(*lines);
    PF_EACH (PfCondition, condition, entry->conditions)
        pf_condition_fits(condition, "key");
    g_autofree char *text = pf_entry_format(*lines, lines + 1, NULL, NULL);
    if (!text)
        return;
    pf_auto(PfEntry) reread = pf_entry_parse(text);
    g_assert_null(reread->fault);
    g_assert_cmpstr(reread->path, ==, *lines);
    g_assert_cmpuint(reread->conditions->len, ==, g_strv_length(lines + 1));
    for (guint i = 0; i < reread->conditions->len; i++) {
        const PfCondition *condition = reread->conditions->pdata[i];
        g_autofree char *name = g_strconcat(condition->router, ":", condition->key, NULL);
        g_assert_cmpstr(name, ==, lines[i + 1]);
    }
}

static void fuzz_json_files(PfText *bytes)
{
    pf_unref(pf_settings_parse(bytes, NULL));
    pf_unref(pf_layout_parse("f", bytes, NULL));
    pf_auto(PfRules) rules = pf_rules_parse("f", bytes, NULL);
    pf_auto(PfRules) reread = rules ? pf_rules_parse("f", pf_rules_text(rules), NULL) : NULL;
    g_assert_true(!rules || pf_rules_text(reread) == pf_rules_text(rules));
}

static void fuzz_trial(PfText *bytes)
{
    pf_auto(PfMembers) members = pf_members_parse("f", bytes, NULL);
    if (!members)
        return;
    pf_auto(PfText) printed = pf_members_print(members);
    pf_auto(PfMembers) reread = pf_members_parse("f", printed, NULL);
    g_assert_true(pf_strv_equal(members->agents, reread->agents) &&
                  members->percent == reread->percent && members->promoting == reread->promoting);
    PF_EACH_STRING (agent, members->agents)
        g_assert_true(pf_members_include(reread, "terse", agent));
}

static void fuzz_front_matter(PfText *bytes)
{
    pf_auto(PfText) text = pf_decode(bytes, NULL);
    PfOrigin origin = {0};
    pf_auto(PfText) clean = text ? pf_prompt_text(text, &origin) : NULL;
    pf_unref(origin.front_matter);
    require_text(clean ? clean->str : "");
    pf_auto(PfText) trimmed = clean ? pf_trim(clean, 64) : NULL;
    require_text(trimmed ? trimmed->str : "");
}

static void fuzz_registry(PfText *bytes)
{
    pf_auto(PfText) text = pf_decode(bytes, NULL);
    pf_auto(PfRegistry) registry = text ? pf_registry_parse(text) : NULL;
    if (!registry)
        return;
    g_autoptr(GArray) rows = pf_matcher_find(registry->matcher, text->str);
    for (guint i = 0; i < rows->len; i++)
        require_text(registry->files->pdata[g_array_index(rows, guint, i)]);
}

static const char chat_layout[] = "{\"base\": [{\"section\": \"rules\"}], \"turn\": ["
                                  "{\"section\": \"history\"}, {\"section\": \"memory\"},"
                                  "{\"section\": \"summary\"}, {\"section\": \"input\"}]}";

/* The home is the current folder, and is the only root, so no include can read beyond it. */
static void compose(const PfTurn *turn)
{
    g_autofree char *home = realpath(".", NULL);
    pf_auto(PfText) source = pf_text_new(chat_layout, strlen(chat_layout));
    pf_auto(PfLayout) layout = pf_layout_parse("f", source, NULL);
    pf_auto(PfSources) sources = pf_sources_new(false);
    pf_auto(PfInputs) inputs = pf_inputs_new(sources);
    pf_auto(PfBounds) bounds = pf_bounds_new(inputs, home);
    pf_bounds_add_root(bounds, inputs, home);
    g_autoptr(GPtrArray) routes = g_ptr_array_new_with_free_func(pf_unref);
    g_ptr_array_add(routes, pf_route_new("role", (char *[]){"x", NULL}));
    PfMatch *match = ((PfRoute *)routes->pdata[0])->matches->pdata[0];
    match->entries = turn ? NULL : pf_entries_parse((char *[]){"a", NULL});

    g_autoptr(GArray) choices = pf_choose_all(routes);
    PfRecipe recipe = {"ada", home, "f",    layout, NULL,   "\n\n", 100,
                       300,   3,    bounds, inputs, routes, choices};
    pf_auto(PfBuild) base = recipe.base = pf_compose(&recipe, NULL);
    recipe.turn = turn;
    pf_auto(PfBuild) build = turn ? pf_compose(&recipe, NULL) : pf_ref(base);
    cJSON_Delete(pf_build_to_json(build));
    require_text(build->text->str);
}

/* The two halves are the files a and b, which can include each other. */
static void fuzz_includes(PfText *bytes)
{
    if (bytes->len < 2) /* a reader waits for a new file that is empty */
        return;
    pf_auto(PfText) a = pf_text_new(bytes->str, bytes->len / 2);
    pf_auto(PfText) b = pf_text_new(bytes->str + a->len, bytes->len - a->len);
    unlink("a");
    unlink("b");
    g_assert_true(pf_io_replace("a", a, (PfReplace){0}, NULL) &&
                  pf_io_replace("b", b, (PfReplace){0}, NULL));
    compose(NULL);
}

static void fuzz_turn(PfText *bytes)
{
    pf_auto(PfTurn) turn = pf_turn_parse("f", bytes, NULL);
    turn = turn ? turn : pf_turn_from_message("f", bytes, NULL);
    if (turn)
        compose(turn);
}

static PfService *chat_service(void)
{
    g_autofree char *home = g_canonicalize_filename("ask-home", NULL);
    g_autofree char *state = g_canonicalize_filename("ask-state", NULL);
    g_mkdir_with_parents(home, 0700);
    g_file_set_contents("ask-home/rules.json", "{}", -1, NULL);
    g_file_set_contents("ask-home/chat.json", chat_layout, -1, NULL);
    g_file_set_contents("ask-home/prismfacet.json", "{\"layout\": \"chat.json\"}", -1, NULL);
    PfService *service = pf_service_new(&(PfFolders){home, state}, (PfServiceOptions){0});
    pf_auto(PfPrompt) prompt = pf_service_prompt(service, "ada", NULL);
    g_assert_nonnull(prompt);
    return service;
}

/* Reads all that is due, `size` bytes at a time. Each line must be an answer or an error. */
static void read_answers(PfAsk *ask, size_t size)
{
    g_autoptr(GString) line = g_string_new(NULL);
    for (PfAnswerPiece piece; (piece = pf_ask_read(ask, size, NULL)).line; pf_unref(piece.line)) {
        g_string_append_len(line, piece.bytes, (gssize)piece.size);
        if (!g_str_has_suffix(line->str, "\n"))
            continue;
        g_auto(PfJson) json = {0};
        g_assert_true(pf_count_byte(line->str, line->len, '\n') == 1 &&
                      pf_json_parse(&json, "f", line->str, line->len, NULL));
        g_assert_true(!pf_json_string(json.root, "error") != !pf_json_string(json.root, "turn"));
        g_string_truncate(line, 0);
    }
    g_assert_true(!line->len);
}

/* The first byte is the size of each write and read. As a member, it can name no workspace. */
static void fuzz_ask(PfText *bytes)
{
    static PfFs fs;
    if (!fs.service)
        fs = (PfFs){chat_service(), .draft_bytes = pf_shares_new(PF_MIB)};
    uid_t member = geteuid() + 1;
    PfAsk *ask = pf_ask_open(&(PfPlace){&fs, member, getpid()}, O_RDWR, NULL);
    size_t size = 1 + (uint8_t)*bytes->str;
    for (size_t at = 1; at < bytes->len; at += size) {
        g_assert_true(pf_ask_write(ask, bytes->str + at, MIN(size, bytes->len - at), NULL));
        pf_ask_prepare(ask);
        if (bytes->str[at] == '!')
            read_answers(ask, size);
    }
    if (size % 4)
        read_answers(ask, size);
    pf_unref(ask);
    size_t share = pf_shares_limit(fs.draft_bytes, member);
    g_assert_true(pf_shares_take(fs.draft_bytes, member, share));
    pf_shares_give_back(fs.draft_bytes, member, share);
}

static void fuzz_hook(PfText *bytes)
{
    g_auto(PfHookInput) input = {0};
    if (!pf_hook_input_parse(&input, bytes, NULL))
        return;
    g_assert_true(!input.session || pf_check_id("session", input.session, NULL));
    compose(input.turn);
}

static void fuzz_wire(PfText *bytes)
{
    pf_autofd int fd = pf_io_memory_file(bytes, NULL);
    PfFrame frame = {0};
    lseek(fd, 0, SEEK_SET);
    while (pf_frame_read(&frame, fd) > 0)
        for (; pf_frame_state(&frame, PF_MIB) == PF_FRAME_WHOLE; pf_frame_shift(&frame))
            for (const char *field = NULL; (field = pf_frame_next(&frame, field));)
                g_assert_true(field + strlen(field) < frame.data + frame.len);
    pf_frame_clear(&frame);
}

static void fuzz_spool(PfText *bytes)
{
    static PfHistory *history;
    static PfJournal *journal;
    if (!history) {
        history = pf_history_new(".");
        journal = pf_journal_new(".");
    }
    PF_EACH_STRING (name, ((const char *[]){"history-1.spool", "history-2.spool",
                                            "versions-1.spool", "journal-1.spool", NULL})) {
        pf_autofd int fd = open(name, O_WRONLY | O_CREAT | O_APPEND, 0600);
        g_assert_true(write(fd, bytes->str, bytes->len) == (ssize_t)bytes->len);
    }
    g_assert_true(pf_history_settle(history, NULL));
    g_assert_true(pf_journal_fingerprint(journal, &(uint64_t){0}, &(bool){false}, NULL));
}

static cJSON *echo_tool(void *data, const char *tool, const cJSON *arguments, char **text,
                        GError **error)
{
    *text = g_strdup(pf_json_string(arguments, "key"));
    g_assert_nonnull(*text);
    return cJSON_Duplicate(arguments, true);
}

static void fuzz_mcp(PfText *bytes)
{
    g_autoptr(cJSON) tools =
        cJSON_Parse("[{\"name\": \"add\", \"inputSchema\": {\"required\": [\"key\"],"
                    "\"properties\": {\"key\": {\"type\": \"string\"}}}}]");
    g_autofree char *replies = NULL;
    size_t size = 0;
    FILE *in = fmemopen(bytes->str, bytes->len + 1, "r");
    FILE *out = open_memstream(&replies, &size);
    pf_mcp_serve(&(PfMcpServer){"f", "", tools, echo_tool, NULL}, in, out);
    fclose(in);
    fclose(out);
    require_text(replies);
}

static const struct {
    const char *name;
    void (*run)(PfText *bytes);
} targets[] = {
    {"rule-write", fuzz_rule_write},
    {"entry", fuzz_entry},
    {"json-files", fuzz_json_files},
    {"trial", fuzz_trial},
    {"front-matter", fuzz_front_matter},
    {"registry", fuzz_registry},
    {"includes", fuzz_includes},
    {"turn", fuzz_turn},
    {"ask", fuzz_ask},
    {"hook", fuzz_hook},
    {"wire", fuzz_wire},
    {"spool", fuzz_spool},
    {"mcp", fuzz_mcp},
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    size_t i = 0;
    while (g_strcmp0(targets[i].name, g_getenv("PF_FUZZ_TARGET")) != 0)
        g_assert_true(++i < G_N_ELEMENTS(targets));
    pf_auto(PfText) bytes = pf_text_new((const char *)data, size);
    targets[i].run(bytes);
    return 0;
}
