/* Everything that reaches the user's terminal. */
#include "cli/cli.h"

#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define PROGRESS_DELAY (300 * PF_MS)
#define PROGRESS_STEP (100 * PF_MS)

static bool is_live_terminal(int fd)
{
    return isatty(fd) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
}

/* 0 if `fd` is no terminal. */
static size_t terminal_width(int fd)
{
    struct winsize size = {0};
    ioctl(fd, TIOCGWINSZ, &size);
    return size.ws_col;
}

/* cJSON escapes only the C0 controls, and a terminal also acts on DEL and the C1 ones. */
static void put_json(const cJSON *report)
{
    pf_auto(PfText) text = pf_json_print(report, true);
    const char *done = text->str;
    for (const char *at = done; *at; at++) {
        bool c1 = (uint8_t)at[0] == 0xC2 && (uint8_t)at[1] < 0xA0;
        if (!c1 && *at != 0x7F)
            continue;
        fwrite(done, 1, (size_t)(at - done), stdout);
        at += c1;
        printf("\\u%04x", (uint8_t)*at);
        done = at + 1;
    }
    fputs(done, stdout);
}

void pf_output_report(const PfCall *call, PfPrint *print, const cJSON *report)
{
    const char *no_colour = g_getenv("NO_COLOR");
    bool colour = is_live_terminal(STDOUT_FILENO) && !(no_colour && *no_colour);
    g_auto(PfReport) out = pf_report_new(colour, terminal_width(STDOUT_FILENO));
    if (pf_call_get(call, PF_OPT_JSON))
        put_json(report);
    else
        print(&out, report);
    fputs(out.text->str, stdout);
    fflush(stdout);
}

void pf_output_text(const PfText *text)
{
    g_autofree char *safe = isatty(STDOUT_FILENO) ? pf_printable(text->str, "\n\t") : NULL;
    fputs(safe ? safe : text->str, stdout);
}

void pf_complain(const char *format, ...)
{
    PF_FORMAT(message, format);
    g_auto(PfReport) out = pf_report_new(false, terminal_width(STDERR_FILENO));
    pf_report_line(&out, PF_PLAIN, "prismfacet: %s", message);
    fputs(out.text->str, stderr);
}

void pf_complain_of(GPtrArray *problems)
{
    pf_strings_sort_unique(problems);
    PF_EACH (char, problem, problems)
        pf_complain("problem: %s", problem);
}

void pf_progress(size_t done, size_t total)
{
    static int64_t next;
    static bool shown;
    int64_t now = pf_now();
    if (done == 1)
        next = now + PROGRESS_DELAY;
    if (done == total && shown) {
        fputs("\r\033[K", stderr);
        shown = false;
    } else if (done < total && now >= next) {
        next = now + PROGRESS_STEP;
        shown = is_live_terminal(STDERR_FILENO);
        if (shown)
            fprintf(stderr, "\r%s of %s agents", pf_word_count((int64_t)done).text,
                    pf_word_count((int64_t)total).text);
    }
}
