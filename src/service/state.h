/* What the files of service/ share. Private to them. */
#pragma once

#include "base/lru.h"
#include "compose/compose.h"
#include "compose/matcher.h"
#include "config/ego.h"
#include "journal/journal.h"
#include "lastgood/lastgood.h"
#include "router/routers.h"
#include "service/service.h"

/* The settings and what follows from them. Like the next two, a shared, immutable value. */
typedef struct {
    PfInputs *inputs;
    GError *error; /* if set, nothing below is */
    PfSettings *settings;
    GHashTable *layouts; /* of PfLayout by name; one that is broken is not here */
    PfBounds *bounds;
    GPtrArray *problems;
} PfSetup;

typedef struct {
    PfInputs *inputs;
    char *path;
    PfFile *file;   /* borrowed from `inputs` */
    PfRules *rules; /* NULL if the file is broken and there are no last good rules */
    GError *fault;  /* why the file is not what is in force */
    bool named;     /* by the settings, so that it must exist */
    bool missing;
    atomic_bool journalled;

    pthread_mutex_t lock; /* guards the next two, which are made on first use */
    GPtrArray *phrases;
    PfMatcher *mentions;
} PfRulebook;

typedef struct {
    PfInputs *inputs;
    PfEgo *ego;  /* NULL if the file is broken and has no last good form */
    char *fault; /* why the file is not what is in force */
} PfEgoFile;

/* Everything that all agents share, at one moment. */
typedef struct {
    uint64_t serial;
    const GError *error; /* why nothing can be served; if set, what follows may be NULL */
    PfSetup *setup;
    PfRulebook *book;
    PfEgoFile *ego_file;
    PfRouters *routers;

    GPtrArray *order;        /* the name of every router, context and mention included */
    GPtrArray *base_routers; /* the drop-in PfRouters, in that order */
    GPtrArray *turn_routers;
} PfWorld;

/* What one router said about one agent, or turn. A shared, immutable value. */
typedef struct {
    uint64_t router; /* its serial */
    char *name;
    char **keys; /* NULL if it failed and there is no last good answer */
    char *failure;
    PfInputs *inputs;
    bool reusable; /* for as long as the inputs hold */
    int64_t asked;
} PfAnswer;

/* The place of one agent's, or one turn's, latest prompt. A shared value. */
typedef struct {
    char *agent;
    char *session;
    uid_t uid;
    PfTurn *turn;

    pthread_mutex_t lock; /* guards all below; held for a whole build, which its waiters share */
    uint64_t world;
    GPtrArray *answers; /* one for each of that world's base or turn routers */
    PfInputs *inputs;
    PfPrompt *prompt; /* set under the service's lock too, so either will do for reading it */
    PfStamp *stamp;
} PfSlot;

/* What lasts for as long as a prompt's bytes do. A shared value. */
struct PfStamp {
    PfDigest hash;
    int64_t changed;
    _Atomic uint64_t recorded;    /* the history's era when it went on record, or 0 */
    _Atomic uint64_t forget_mark; /* that of a session's turn, or 0 */
    pthread_mutex_t recording;    /* so that two first readers make one record */
};

typedef struct PfSessions PfSessions;

struct PfService {
    PfFolders folders;
    PfServiceOptions options;
    int64_t started_ms;
    PfSources *sources;
    PfHistory *history;
    PfJournal *journal;
    PfSessions *sessions;
    PfLru *fleet;     /* of PfSlot, for agents that something is set up for */
    PfLru *strangers; /* for the others, apart so that made-up ids push out no real one */
    PfLru *turns;
    PfLastGood *last_good;
    PfLru *rosters; /* of PfAnswer: the agents that each router knows of */
    _Atomic int64_t builds, served, changes, refused, unrecorded;

    pthread_mutex_t loading;  /* held while a new world is made */
    pthread_mutex_t changing; /* held while this process changes the rules; guards the next two */
    uid_t changer_uid;
    char *changer;
    pthread_mutex_t lock; /* guards all below, and is never held for long */
    PfWorld *world;
    PfRules *written; /* what we last wrote to the rules file and the journal, to spare a parse */
    GQueue refusals;
};

/* world.c. pf_world_get() always gives a world; pf_world_require() only one with no error. */
PfWorld *pf_world_get(PfService *service);
PfWorld *pf_world_require(PfService *service, GError **error);
bool pf_world_holds(const PfWorld *world);
void pf_world_problems(const PfWorld *world, GPtrArray *problems);

/* setup.c */
PfSetup *pf_setup_load(PfService *service, bool first);

/* egofile.c */
PfEgoFile *pf_ego_file_load(PfService *service, const PfSettings *settings);

/* builtin.c: the routers that are no programs. */
GPtrArray *pf_shipped_names(const PfSettings *settings);
bool pf_is_turn_router(const PfWorld *world, const char *name);
/* The route of the built-in router `name`, or NULL if it has no part in this base or turn. */
PfRoute *pf_builtin_route(const PfWorld *world, const PfRules *rules, const char *name,
                          const PfSlot *slot);
void pf_builtin_report(const PfWorld *world, const char *name, cJSON *report);
/* A route with a match for each key. `keys` may be NULL. */
PfRoute *pf_match_keys(const PfRules *rules, const char *router, char *const *keys);

/* dropins.c: the routers for `world`, whose settings and rules are loaded. `old` may be NULL. */
PfRouters *pf_dropins_load(PfService *service, const PfWorld *world, const PfWorld *old,
                           bool reload);

/* rulebook.c */
PfRulebook *pf_rulebook_load(PfService *service, const PfSettings *settings, PfRulebook *previous);
/* Returns a descriptor that keeps other writers out until it is closed, or -1. */
int pf_rulebook_lock(const PfRulebook *book, int64_t patience, GError **error);
/* Logs the difference from the rules as last seen, as an outside edit. */
bool pf_rulebook_journal(PfService *service, PfRulebook *book, bool locked, GError **error);
/* The keys of the mention rules whose phrase is in `message`. */
GPtrArray *pf_rulebook_mentions(PfRulebook *book, const char *message);

/* answer.c. With no `agent`, the question is which agents there are. `previous` may be NULL. */
PfAnswer *pf_answer_ask(PfService *service, PfRouter *router, const char *agent, const PfTurn *turn,
                        const PfAnswer *previous);
/* Whether `answer`, which may be NULL, will do for a request that came at `arrival`. */
bool pf_answer_serves(const PfAnswer *answer, const PfRouter *router, int64_t arrival);

/* routing.c */
typedef enum {
    PF_ANSWERS_SAME,
    PF_ANSWERS_CHANGED,
    PF_ANSWERS_UNKNOWN, /* a drop-in router would have had to run */
} PfAnswers;
/* Brings `slot->answers` up to date for a request that came at `arrival`, or 0 to only peek. */
PfAnswers pf_routing_update(PfService *service, const PfWorld *world, PfSlot *slot,
                            int64_t arrival);
/* Asks again, unprompted, the routers whose declared inputs have changed for an agent. */
void pf_routing_catch_up(PfService *service, const PfWorld *world);
bool pf_routing_holds(const PfSlot *slot);
/* The PfRoutes that those answers, and the slot's turn, give under `rules`. */
GPtrArray *pf_routing_routes(const PfWorld *world, const PfRules *rules, const PfSlot *slot);

/* agents.c: pf_service_agents(). A peek runs no drop-in router. */
GPtrArray *pf_known_agents(PfService *service, const PfWorld *world, bool peek);
/* Appends what is probably a mistake in the ego file, or in how an agent's id is spelt. */
void pf_agent_warnings(const PfWorld *world, GPtrArray *warnings);

/* prompt.c */
PfSlot *pf_slot_new(const char *agent, const char *session, uid_t uid, PfTurn *turn);
/* A new build from the slot's answers under `rules`, reading through `inputs`. */
PfBuild *pf_slot_compose(PfService *service, const PfWorld *world, const PfRules *rules,
                         const PfSlot *slot, PfBuild *base, PfInputs *inputs, GError **error);
/* The slot's current prompt. A peek gives NULL, with no error, rather than run a drop-in router. */
PfPrompt *pf_slot_refresh(PfService *service, PfSlot *slot, bool peek, GError **error);
size_t pf_prompt_weight(const PfPrompt *prompt);

/* vet.c */
bool pf_check_edits(PfService *service, const PfCaller *caller, const PfEdit *edits, size_t count,
                    GError **error);
/* Whether a rule may point at `written`. The error names it. */
bool pf_check_rule_path(PfService *service, const PfWorld *world, const char *written,
                        bool confined, GError **error);

/* sessions.c */
PfSessions *pf_sessions_new(void);
size_t pf_sessions_count(PfSessions *sessions);
