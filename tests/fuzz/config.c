/* For libFuzzer: any bytes, as our own file, as NVBLAS's, and as a line of a trace. */
#include <stdlib.h>

#include "policy/config/config_file.h"
#include "policy/config/nvblas_file.h"
#include "policy/config/text_file.h"
#include "shim/cli/trace_reader.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
    char *ours = text_decode(bytes, length), *theirs = text_decode(bytes, length),
         *line = text_decode(bytes, length);
    struct settings settings = {0};
    config_text_read(&settings, LAYER_USER, "fuzz", ours);
    nvblas_text_read(&settings, "fuzz", theirs);
    for (const struct setting *setting = settings.latest; setting; setting = setting->earlier)
        if (setting->value.number < 0 || setting->value.millionths < 0 ||
            setting->value.millionths > MILLION)
            abort();
    if (line)
        trace_read_line(line, &(struct traced_call){0});
    settings_free(&settings);
    free(ours);
    free(theirs);
    free(line);
    return 0;
}
