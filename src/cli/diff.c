/* Differences between prompts. */
#include "base/diff.h"

#include "cli/cli.h"

char *pf_diff(const char *old_label, const PfText *old, const char *new_label, const PfText *new)
{
    pf_auto(PfDiff) diff = pf_diff_new(old, new);
    return pf_diff_unified(diff, old_label, new_label);
}

void pf_print_diff_text(PfReport *out, const char *diff)
{
    g_autofree char *copy = g_strdup(diff);
    int number = 0;
    for (char *rest = copy, *line; (line = strsep(&rest, "\n")); number++) {
        PfStyle style = *line == '+'   ? PF_GOOD
                        : *line == '-' ? PF_BAD
                        : *line == '@' ? PF_ACCENT
                                       : PF_PLAIN;
        pf_report_verbatim(out, number < 2 ? PF_BOLD : style, line);
    }
}
