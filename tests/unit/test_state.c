/* What depends on the passing of hours and days, or on a crash at one exact point. */
#include "unit.h"

#include "service/service.h"

#include <unistd.h>

static void an_idle_session_expires_and_is_not_an_empty_message(void **state)
{
    pf_auto(PfService) service =
        pf_service_new(&(PfFolders){*state, *state}, (PfServiceOptions){0});
    pf_auto(PfText) message = text_of("hello");
    PfSessionKey key = {"ada", "s", geteuid()};
    PfSessions *sessions = pf_service_sessions(service);
    pf_clock_freeze();
    assert_true(pf_session_write(sessions, key, PF_TURN_MESSAGE, message, NULL));

    pf_sleep(PF_SESSION_LIFE / 2);
    pf_sessions_expire(sessions);
    pf_auto(PfText) kept = pf_session_bytes(sessions, key, PF_TURN_MESSAGE, NULL);
    assert_true(pf_text_equal(kept, message));

    g_autoptr(GError) error = NULL;
    pf_sleep(PF_SESSION_LIFE + PF_SECOND);
    pf_sessions_expire(sessions);
    assert_null(pf_session_prompt(sessions, key, &error));
    assert_int_equal(error->code, PF_ERROR_NOT_FOUND);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        folder_test(an_idle_session_expires_and_is_not_an_empty_message),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
