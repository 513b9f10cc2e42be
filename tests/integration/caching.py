"""What the tests of pins and resident copies share."""

from harness import SYSTEM_LIBRARIES

JEMALLOC = SYSTEM_LIBRARIES / "libjemalloc.so.2"
REPEATS = 7
CACHES = {"resident": {}, "pin": {"resident": "off"}}


def runner(shim, program):
    """With true pins, the fake moves stale bytes and writes unseen, as a GPU does."""

    def run_program(*arguments, kernel=None, allocator="glibc", also=(), **settings):
        also = [*also, *([program("other_kernel.c", "-shared")] if kernel else [])]
        if allocator == "jemalloc":
            shim.needs(JEMALLOC.exists(), "libjemalloc2")
            also.append(JEMALLOC)
        options = {"mode": "gpu", "FAKE_CUDA_TRUE_PINS": 1, "OPENBLAS_NUM_THREADS": 1}
        options |= {"OTHER_KERNEL": kernel, "MALLOC_CONF": "dirty_decay_ms:0", **settings}
        if arguments[0].endswith(".py"):
            return shim.client(*arguments, also=also, **options)
        return shim.run(program(arguments[0]), *arguments[1:], also=also, **options)

    return run_program
