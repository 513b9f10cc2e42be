#include "policy/settings.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/warn.h"

bool scope_named(const char *name, struct scope *scope) {
    for (enum operation op = 0; op < OPERATION_COUNT; op++) {
        for (enum element type = 0; type <= TYPE_COUNT; type++) {
            char routine[16];
            if (type == TYPE_COUNT)
                snprintf(routine, sizeof routine, "%s", operation_name(op));
            else
                snprintf(routine, sizeof routine, "%c%s", element_letter(type), operation_name(op));
            if (same_word(name, routine)) {
                *scope = (struct scope){op, type};
                return true;
            }
        }
    }
    return false;
}

static void warn_of_unknown_key(const char *name, const char *text, const char *origin) {
    char known[256] = "";
    for (enum key key = 0; key < KEY_COUNT; key++) {
        size_t used = strlen(known);
        snprintf(known + used, sizeof known - used, "%s%s", key ? ", " : "", keys[key].name);
    }
    warn_user("%s: ignoring %.64s = \"%.200s\": no such setting; allowed: %s", origin, name, text,
              known);
}

static void warn_of_value(enum key key, const char *text, const char *origin, const char *why) {
    warn_user("%s: ignoring %s = \"%.300s\": %s; allowed: %s", origin, keys[key].name, text, why,
              keys[key].allowed);
}

void settings_assign(struct settings *settings, enum layer layer, struct scope scope,
                     const char *name, const char *text, const char *origin) {
    enum key key = key_named(name);
    if (key == KEY_COUNT) {
        warn_of_unknown_key(name, text, origin);
        return;
    }
    if (keys[key].whole_process && scope.op != OPERATION_COUNT) {
        warn_of_value(key, text, origin, "it can only be set for all routines at once");
        return;
    }
    size_t text_size = strlen(text) + 1, origin_size = strlen(origin) + 1;
    struct setting *setting = calloc(1, sizeof *setting + text_size + origin_size);
    if (!setting || !key_parse(key, text, &setting->value)) {
        warn_of_value(key, text, origin, setting ? "bad value" : "out of memory");
        free(setting);
        return;
    }
    setting->key = key;
    setting->scope = scope;
    setting->layer = layer;
    setting->text = memcpy(setting + 1, text, text_size);
    setting->origin = memcpy(setting->text + text_size, origin, origin_size);
    setting->earlier = settings->latest;
    settings->latest = setting;
}

static bool scope_covers(struct scope scope, const struct call *call) {
    return (scope.op == OPERATION_COUNT || scope.op == call->op) &&
           (scope.type == TYPE_COUNT || scope.type == call->type);
}

static int rank_of(const struct setting *setting) {
    return 3 * (int)setting->layer + (setting->scope.op != OPERATION_COUNT) +
           (setting->scope.type != TYPE_COUNT);
}

struct setting *settings_find(const struct settings *settings, enum key key,
                              const struct call *call) {
    static struct setting built_in;
    struct setting *best = NULL;
    for (struct setting *setting = settings->latest; setting; setting = setting->earlier)
        if (setting->key == key && scope_covers(setting->scope, call) && !setting->rejected &&
            (!best || rank_of(setting) > rank_of(best)))
            best = setting;
    return best ? best : &built_in;
}

void setting_reject(struct setting *setting, const char *why) {
    if (!atomic_exchange(&setting->rejected, true))
        warn_of_value(setting->key, setting->text, setting->origin, why);
}
