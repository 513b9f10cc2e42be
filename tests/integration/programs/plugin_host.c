/* Has no BLAS itself. Opens each plug-in locally, uses it, and with CLOSE set closes it again. */
#include <dlfcn.h>

#include "tests/integration/programs/product.h"

int main(int argc, char **argv) {
    for (int i = 1; i < argc; i++) {
        void *plugin = dlopen(argv[i], RTLD_NOW | RTLD_LOCAL);
        CHECK(plugin != NULL);
        void (*multiply_there)(int) = dlsym(plugin, "plugin_multiply");
        void (*use_huge_lda)(void) = dlsym(plugin, "plugin_use_huge_lda");
        multiply_there(5);
        multiply_there(40);
        use_huge_lda();
        CHECK(dlerror() == NULL);
        if (getenv("CLOSE"))
            CHECK(dlclose(plugin) == 0 && !dlopen(argv[i], RTLD_NOW | RTLD_NOLOAD));
    }
    return 0;
}
