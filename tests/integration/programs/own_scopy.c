/* Has nothing to do with the BLAS routine of this name. */
#include <stdio.h>

void scopy_(int first, int second, int third) {
    printf("%d %d %d\n", first, second, third);
}
