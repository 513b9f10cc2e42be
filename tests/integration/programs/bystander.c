/* Never calls BLAS. Prints its threads, its descriptors and the files that it has mapped. */
#include <dirent.h>
#include <stdio.h>
#include <string.h>

static int count_entries(const char *path) {
    int count = 0;
    DIR *directory = opendir(path);
    if (!directory)
        return -1;
    for (const struct dirent *entry; (entry = readdir(directory));)
        count += entry->d_name[0] != '.';
    closedir(directory);
    return count;
}

int main(void) {
    printf("threads %d\n", count_entries("/proc/self/task"));
    printf("descriptors %d\n", count_entries("/proc/self/fd"));
    FILE *maps = fopen("/proc/self/maps", "r");
    if (!maps)
        return 1;
    for (char line[4096]; fgets(line, sizeof line, maps);)
        if (strchr(line, '/'))
            fputs(strrchr(line, '/') + 1, stdout);
    return fclose(maps);
}
