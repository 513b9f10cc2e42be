/* Calls from a constructor, from exit handlers on either side of CUDA's, and from a destructor. */
#include "tests/integration/programs/product.h"

static void late(void) {
    multiply(50);
}

__attribute__((constructor)) static void before_main(void) {
    atexit(late);
    if (!getenv("ONLY_AT_EXIT"))
        multiply(40);
}

__attribute__((destructor)) static void after_exit_handlers(void) {
    multiply(60);
}

int main(void) {
    return atexit(late);
}
