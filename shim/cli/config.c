#include <stdio.h>
#include <stdlib.h>

#include "core/warn.h"
#include "policy/layers.h"
#include "shim/cli/commands.h"

static void print_setting(enum key key, struct scope scope, const struct setting *setting) {
    static const char *const layers[] = {[LAYER_SHIPPED] = "shipped",
                                         [LAYER_NVBLAS] = "nvblas",
                                         [LAYER_USER] = "user",
                                         [LAYER_NAMED] = "named",
                                         [LAYER_ENVIRONMENT] = "environment"};
    char routine[LONGEST_ROUTINE], name[64];
    scope_name(scope, routine);
    snprintf(name, sizeof name, "%s%s%s", routine, *routine ? "_" : "", keys[key].name);
    if (setting->text)
        printf("%-20s = %-12s # %s: %s\n", name, setting->text, layers[setting->layer],
               setting->origin);
    else
        printf("%-20s = %-12s # built in\n", name, keys[key].default_word);
}

/* No narrower scope covers a call whose operation or type is "any". */
static const struct setting *setting_in(const struct settings *settings, enum key key,
                                        struct scope scope) {
    return settings_find(settings, key, &(struct call){.op = scope.op, .type = scope.type});
}

int command_config(char **arguments) {
    (void)arguments;
    const struct settings *settings = settings_of_process();
    for (enum key key = 0; key < KEY_COUNT; key++) {
        struct scope scope = SCOPE_ALL;
        do {
            const struct setting *setting = setting_in(settings, key, scope);
            if (scope.op == OPERATION_COUNT || (setting->text && setting->scope.op == scope.op &&
                                                setting->scope.type == scope.type))
                print_setting(key, scope, setting);
        } while (scope_next(&scope));
    }
    return warn_count() ? EXIT_FAILURE : EXIT_SUCCESS;
}
