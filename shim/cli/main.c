/* The `blasx` command. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The last two are the shell's own conventions. */
enum { EXIT_USAGE = 2, EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };

static const char usage[] = "Usage: blasx run [--] PROGRAM [ARGUMENT...]\n"
                            "       blasx --help\n"
                            "\n"
                            "Runs PROGRAM with its large BLAS calls on the GPUs.\n"
                            "Settings come from blasx.conf and BLASX_* variables.\n";

/* Puts the library that lies beside this command first in LD_PRELOAD. */
static int preload_library(void) {
    char *command = realpath("/proc/self/exe", NULL), *preload;
    if (!command) {
        perror("blasx: cannot find its own directory");
        return -1;
    }
    *strrchr(command, '/') = '\0';
    const char *others = getenv("LD_PRELOAD");
    int status = -1;
    if (strpbrk(command, " :")) {
        fprintf(stderr, "blasx: LD_PRELOAD cannot hold a path with a space or a colon: %s\n",
                command);
    } else if (asprintf(&preload, "%s/libblas.so%s%s", command, others ? ":" : "",
                        others ? others : "") < 0) {
        perror("blasx");
    } else {
        status = setenv("LD_PRELOAD", preload, 1);
        free(preload);
    }
    free(command);
    return status;
}

static int run(char **program) {
    if (*program && strcmp(*program, "--") == 0) {
        program++;
    } else if (*program && **program == '-') {
        fprintf(stderr, "blasx: unknown option %s\n%s", *program, usage);
        return EXIT_USAGE;
    }
    if (!*program) {
        fprintf(stderr, "blasx: run needs a program\n%s", usage);
        return EXIT_USAGE;
    }
    if (preload_library() != 0)
        return EXIT_CANNOT_RUN;
    execvp(*program, program);
    int error = errno;
    fprintf(stderr, "blasx: cannot run %s: %s\n", *program, strerror(error));
    return error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}

int main(int argc, char **argv) {
    if (argc > 1 && strcmp(argv[1], "run") == 0)
        return run(argv + 2);
    if (argc > 1 && (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0)) {
        fputs(usage, stdout);
        return EXIT_SUCCESS;
    }
    if (argc > 1)
        fprintf(stderr, "blasx: unknown command %s\n", argv[1]);
    fputs(usage, stderr);
    return EXIT_USAGE;
}
