#include "tests/integration/programs/product.h"

int main(int argc, char **argv) {
    for (int i = 1; i < argc; i++)
        multiply((int)strtol(argv[i], NULL, 10));
    return 0;
}
