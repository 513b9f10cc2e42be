/* Pinned host memory. */
#include <string.h>

#include "core/util/rect.h"
#include "tests/fake_cuda/fake.h"

enum { INVALID_VALUE = 1, ALREADY_REGISTERED = 712 };

static struct {
    struct span bytes;
    cuda_context context;
} pins[MAX_PINS];

static int pin_meeting(const void *start, size_t bytes) {
    for (int pin = 0; pin < MAX_PINS; pin++)
        if (spans_meet(pins[pin].bytes, (struct span){(intptr_t)start, (int64_t)bytes}))
            return pin;
    return NO_PIN;
}

bool fake_meets_pin(const void *start, size_t bytes) {
    return pin_meeting(start, bytes) != NO_PIN;
}

int fake_pin_holding(const void *start, size_t bytes) {
    int pin = pin_meeting(start, bytes);
    fake_require(pin != NO_PIN &&
                     span_covers(pins[pin].bytes, (struct span){(intptr_t)start, (int64_t)bytes}),
                 "an asynchronous copy of host memory that is not within one registration");
    return pin;
}

cuda_status cuMemHostRegister_v2(void *host, size_t bytes, unsigned flags) {
    FAKE_CONTEXT_CALL(NV_CUDA_ERROR_OUT_OF_MEMORY);
    (void)flags;
    int pin = pin_meeting(host, bytes);
    if (pin != NO_PIN) {
        fake_require(pins[pin].context != fake_current_context(), "host memory registered twice");
        return ALREADY_REGISTERED;
    }
    for (pin = 0; pins[pin].context; pin++)
        fake_require(pin + 1 < MAX_PINS, "registrations are piling up");
    if (dma_is_wanted() && !dma_hold(pin, host, bytes))
        return INVALID_VALUE;
    pins[pin].bytes = (struct span){(intptr_t)host, (int64_t)bytes};
    pins[pin].context = fake_current_context();
    return NV_CUDA_SUCCESS;
}

cuda_status cuMemHostUnregister(void *host) {
    FAKE_CONTEXT_CALL(NV_CUDA_ERROR_LAUNCH_FAILED);
    int pin = pin_meeting(host, 1);
    fake_require(pin != NO_PIN && pins[pin].bytes.start == (intptr_t)host &&
                     pins[pin].context == fake_current_context(),
                 "unregistering what this context did not register");
    fake_finish_context(pins[pin].context);
    fake_require(!dma_is_wanted() || dma_hold(pin, NULL, 0), "a true pin cannot be undone");
    memset(&pins[pin], 0, sizeof pins[pin]);
    return NV_CUDA_SUCCESS;
}

void fake_destroy_pins(cuda_context context) {
    for (int pin = 0; pin < MAX_PINS; pin++)
        if (pins[pin].context == context)
            memset(&pins[pin], 0, sizeof pins[pin]);
}

cuda_status cuPointerGetAttributes(unsigned count, unsigned *names, void **values,
                                   cuda_pointer address) {
    FAKE_CONTEXT_CALL(NV_CUDA_ERROR_LAUNCH_FAILED);
    int pin = pin_meeting((void *)address, 1); // NOLINT(performance-no-int-to-ptr)
    struct span bytes = pin == NO_PIN ? (struct span){0, 0} : pins[pin].bytes;
    for (unsigned i = 0; i < count; i++) {
        if (names[i] == NV_CU_POINTER_ATTRIBUTE_MEMORY_TYPE)
            *(unsigned *)values[i] = pin == NO_PIN ? 0 : NV_CU_MEMORYTYPE_HOST;
        else if (names[i] == NV_CU_POINTER_ATTRIBUTE_RANGE_START_ADDR)
            *(int64_t *)values[i] = bytes.start;
        else if (names[i] == NV_CU_POINTER_ATTRIBUTE_RANGE_SIZE)
            *(int64_t *)values[i] = bytes.count;
        else
            fake_require(names[i] == NV_CU_POINTER_ATTRIBUTE_IS_MANAGED,
                         "an attribute that is not modelled");
    }
    return NV_CUDA_SUCCESS;
}
