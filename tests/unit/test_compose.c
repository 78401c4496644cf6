/* Properties of composed prompts, over seeded random homes and turns. */
#include "unit.h"

#include "compose/composer.h"

#include <md4c.h>

/* Every piece of chat text holds this, and no other text does. */
#define SECRET "§"

static const char layout_text[] =
    "{\"base\": [{\"section\": \"rules\"}, {\"section\": \"workspace\", \"file\": \"A.md\"},"
    "            {\"section\": \"workspace\", \"file\": \"B.md\"}],"
    " \"turn\": [{\"section\": \"projects\"}, {\"section\": \"history\"}, {\"section\": "
    "\"memory\"},"
    "            {\"section\": \"summary\"}, {\"section\": \"input\"}]}";
static const char *const prose[] = {"word ", "日本語",    "😀",  "é", "\n",
                                    "\r\n",  "# Title\n", "\t", NULL};
static const char *const chat[] = {SECRET,
                                   "\n",
                                   "\r",
                                   "```",
                                   "````````",
                                   "`",
                                   "~~~",
                                   "\n```\n",
                                   "\n## Runtime\n",
                                   "   ",
                                   " one ",
                                   " two ",
                                   "\n<!-- include: rule.md -->\n",
                                   "{{prismfacet.agent}}",
                                   "[prismfacet: x]",
                                   "日",
                                   NULL};

static char *chat_text(GRand *rand)
{
    g_autofree char *text = random_text(rand, chat, 12);
    return g_strconcat(text, SECRET, NULL);
}

static void put_chat(GRand *rand, cJSON *object, const char *key)
{
    g_autofree char *text = chat_text(rand);
    pf_json_put(object, key, text);
}

static PfTurn *random_turn(GRand *rand)
{
    g_autoptr(cJSON) root = cJSON_CreateObject();
    g_autofree char *pointer = chat_text(rand);
    put_chat(rand, root, "message");
    put_chat(rand, root, "summary");
    pf_json_put_strv(root, "memory", (char *[]){pointer, NULL});
    cJSON *history = cJSON_AddArrayToObject(root, "history");
    for (int left = g_rand_int_range(rand, 0, 8); left > 0; left--) {
        cJSON *message = pf_json_append(history);
        put_chat(rand, message, "role");
        put_chat(rand, message, "content");
    }
    pf_auto(PfText) bytes = pf_json_print(root, false);
    return pf_turn_parse("turn", bytes, NULL);
}

/* Calls `check` with the build of each of many random turns. */
static void for_random_turns(const char *home, void (*check)(const PfRecipe *, const PfBuild *))
{
    static const char *const separators[] = {"\n\n", "\n", "\n\n* * *\n\n"};
    g_autoptr(GRand) rand = g_rand_new_with_seed(SEED);
    pf_auto(PfText) source = text_of(layout_text);
    pf_auto(PfLayout) layout = pf_layout_parse("layout", source, NULL);
    g_autofree char *workspace = g_build_filename(home, "w", NULL);
    g_autoptr(GPtrArray) routes = g_ptr_array_new_with_free_func(pf_unref);
    g_ptr_array_add(routes, pf_route_new("always", (char *[]){"always", NULL}));
    PfMatch *match = ((PfRoute *)routes->pdata[0])->matches->pdata[0];
    match->entries = pf_entries_parse((char *[]){"rule.md", NULL});
    g_autoptr(GArray) choices = pf_choose_all(routes);
    put_file(home, "w/MEMORY.md", "|Project|File|\n|-|-|\n|one|1.md|\n|two|2.md|\n");

    for (int round = 0; round < 400; round++) {
        PF_EACH_STRING (
            name, ((const char *[]){"rule.md", "w/A.md", "w/B.md", "w/1.md", "w/2.md", NULL})) {
            g_autofree char *text = random_text(rand, prose, round % 7 ? 60 : 1);
            put_file(home, name, *text ? text : "\n"); /* a new, empty file is waited for */
        }
        pf_auto(PfSources) sources = pf_sources_new(false);
        pf_auto(PfInputs) inputs = pf_inputs_new(sources);
        pf_auto(PfBounds) bounds = pf_bounds_new(inputs, home);
        PfRecipe recipe = {"ada",
                           home,
                           "test",
                           layout,
                           workspace,
                           separators[round % 3],
                           .max_file_chars = (size_t)g_rand_int_range(rand, 32, 300),
                           .max_chars = round % 4 ? (size_t)g_rand_int_range(rand, 1, 1500) : 0,
                           .history_window = 5,
                           bounds,
                           inputs,
                           routes,
                           choices};
        pf_auto(PfBuild) base = recipe.base = pf_compose(&recipe, NULL);
        pf_auto(PfTurn) turn = random_turn(rand);
        recipe.turn = turn;
        pf_auto(PfBuild) build = pf_compose(&recipe, NULL);
        check(&recipe, build);
    }
}

static void check_prefix(const PfRecipe *recipe, const PfBuild *build)
{
    const PfText *base = build->base->text;
    assert_true(build->text->len >= base->len);
    assert_memory_equal(build->text->str, base->str, base->len ? base->len - 1 : 0);
    assert_null(strstr(base->str, SECRET));
}

static void the_base_is_a_prefix_of_every_turn(void **state)
{
    for_random_turns(*state, check_prefix);
}

static void check_limits(const PfRecipe *recipe, const PfBuild *build)
{
    for (; build; build = build->base) {
        assert_true(g_utf8_validate_len(build->text->str, build->text->len, NULL));
        size_t chars = (size_t)g_utf8_strlen(build->text->str, -1);
        assert_int_equal(build->chars, chars);
        assert_int_equal(build->over_budget != NULL,
                         recipe->max_chars && chars > recipe->max_chars);
        PF_EACH (PfPart, part, build->parts) {
            if (part->files->len && part->in_workspace)
                assert_true(part->chars <= recipe->max_file_chars + strlen("## Project: one\n\n"));
            if (part->status == PF_PART_DROPPED)
                assert_contains(build->text->str, "[prismfacet: dropped");
            assert_false(part->status == PF_PART_DROPPED && !part->optional);
        }
    }
}

static void a_prompt_is_valid_text_and_within_its_limits_or_a_problem(void **state)
{
    for_random_turns(*state, check_limits);
}

typedef struct {
    bool in_code;
    int blocks;
} Fences;

static int enter_block(MD_BLOCKTYPE type, void *detail, void *data)
{
    Fences *fences = data;
    fences->in_code = type == MD_BLOCK_CODE && ((MD_BLOCK_CODE_DETAIL *)detail)->fence_char;
    fences->blocks += fences->in_code;
    return 0;
}

static int leave_block(MD_BLOCKTYPE type, void *detail, void *data)
{
    ((Fences *)data)->in_code = false;
    return 0;
}

static int pass_span(MD_SPANTYPE type, void *detail, void *data)
{
    return 0;
}

static int refuse_loose_chat(MD_TEXTTYPE type, const MD_CHAR *text, MD_SIZE size, void *data)
{
    /* Only a negative value makes md4c give up. */
    return !((Fences *)data)->in_code && memmem(text, size, SECRET, strlen(SECRET)) ? -1 : 0;
}

/* A Markdown parser is the judge of what is inside a fence. */
static void check_fences(const PfRecipe *recipe, const PfBuild *build)
{
    const MD_PARSER parser = {0,         0,         enter_block,      leave_block,
                              pass_span, pass_span, refuse_loose_chat};
    Fences fences = {0};
    int expected = 0;
    PF_EACH (PfPart, part, build->parts)
        expected += part->section >= PF_SECTION_HISTORY && part->status == PF_PART_INCLUDED;
    assert_int_equal(md_parse(build->text->str, (MD_SIZE)build->text->len, &parser, &fences), 0);
    assert_int_equal(fences.blocks, expected);
}

static void no_chat_text_closes_its_fence(void **state)
{
    for_random_turns(*state, check_fences);
}

static void a_trim_keeps_head_and_tail_and_fills_its_limit(void **state)
{
    g_autoptr(GRand) rand = g_rand_new_with_seed(SEED);
    for (int round = 0; round < 1000; round++) {
        g_autofree char *middle = random_text(rand, prose, 300);
        g_autofree char *whole = g_strconcat("<", middle, ">", NULL);
        pf_auto(PfText) text = text_of(whole);
        glong limit = g_rand_int_range(rand, 32, 600);
        pf_auto(PfText) trimmed = pf_trim(text, (size_t)limit);
        assert_int_equal(trimmed != NULL, g_utf8_strlen(whole, -1) > limit);
        if (!trimmed)
            continue;
        assert_true(g_utf8_validate(trimmed->str, -1, NULL));
        assert_int_equal(g_utf8_strlen(trimmed->str, -1), limit);
        assert_true(g_str_has_prefix(trimmed->str, "<") && g_str_has_suffix(trimmed->str, ">"));
        assert_contains(trimmed->str, "\n[prismfacet: trimmed");
    }
}

/* Whether a Markdown parser finds SECRET outside all fences. */
static bool is_outside_fences(const char *text)
{
    const MD_PARSER parser = {0,         0,         enter_block,      leave_block,
                              pass_span, pass_span, refuse_loose_chat};
    return md_parse(text, (MD_SIZE)strlen(text), &parser, &(Fences){0}) != 0;
}

static void a_trim_leaves_its_marker_and_what_follows_outside_fences(void **state)
{
    static const char *const code[] = {"word ",       "日本語",    "\n",      "\n\n",
                                       "\n```\n",     "\n````c\n", "\n~~~\n", "\n- ```\n  ",
                                       "\n> ~~~\n> ", "`",         NULL};
    g_autoptr(GRand) rand = g_rand_new_with_seed(SEED);
    for (int round = 0; round < 3000; round++) {
        pf_auto(PfText) text = pf_text_from(random_text(rand, code, 200));
        glong limit = g_rand_int_range(rand, 32, 400);
        pf_auto(PfText) trimmed = pf_trim(text, (size_t)limit);
        if (!trimmed)
            continue;
        g_autofree char *marked = pf_substitute(trimmed->str, "[prismfacet:", SECRET);
        g_autofree char *followed = g_strconcat(trimmed->str, "\n\n" SECRET, NULL);
        assert_true(g_utf8_strlen(trimmed->str, -1) <= limit);
        assert_true(is_outside_fences(marked) && is_outside_fences(followed));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        folder_test(the_base_is_a_prefix_of_every_turn),
        folder_test(a_prompt_is_valid_text_and_within_its_limits_or_a_problem),
        folder_test(no_chat_text_closes_its_fence),
        cmocka_unit_test(a_trim_keeps_head_and_tail_and_fills_its_limit),
        cmocka_unit_test(a_trim_leaves_its_marker_and_what_follows_outside_fences),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
