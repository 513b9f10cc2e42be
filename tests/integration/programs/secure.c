#include <sys/auxv.h>

unsigned long getauxval(unsigned long type) {
    return type == AT_SECURE;
}
