# How the fake CUDA, the unit tests and the benchmark programs are built.

.PHONY: fake-cuda unit-tests bench-programs

ARITHMETIC := core/call.c core/element.c core/piece.c

FAKE := $(BUILD)/fake_cuda
fake-cuda: $(FAKE)/libcuda.so.1 $(FAKE)/libcublas.so.13

FAKE_CUBLAS := $(wildcard tests/fake_cuda/cublas*.c)

$(FAKE)/libcuda.so.1: $(call objects,$(filter-out $(FAKE_CUBLAS),$(wildcard tests/fake_cuda/*.c)))
	@mkdir -p $(@D)
	$(LINK) -shared -Wl,-soname,$(@F) $^ -o $@

$(FAKE)/libcublas.so.13: \
		$(call objects,$(FAKE_CUBLAS) shim/cpu/builtin.c $(ARITHMETIC)) \
		$(FAKE)/libcuda.so.1
	$(LINK) -shared -Wl,-soname,$(@F),-rpath,'$$ORIGIN' $^ -o $@

bench-programs: $(addprefix $(BUILD)/bench/,time_calls ceilings overhead predict)

$(call objects,tests/bench/*.c): COMPILE += -O3 -fopenmp
$(BUILD)/bench/ceilings: $(call objects,shim/cuda/*.c $(ARITHMETIC))
$(BUILD)/bench/time_calls: $(call objects,$(ARITHMETIC))
$(BUILD)/bench/predict: $(call objects,shim/plan/*.c $(ARITHMETIC))
$(BUILD)/bench/time_calls: LDLIBS := -lopenblas -lm

$(BUILD)/bench/%: $(BUILD)/objects/tests/bench/%.o
	@mkdir -p $(@D)
	$(LINK) -fopenmp -Wl,--as-needed $^ $(LDLIBS) -ldl -o $@

unit-tests: $(patsubst tests/unit/%.c,$(BUILD)/unit/%,$(wildcard tests/unit/test_*.c))

$(BUILD)/unit/%: $(BUILD)/objects/tests/unit/%.o $(call objects,core/*.c policy/*.c \
		shim/plan/*.c shim/cpu/builtin.c shim/memory/copy.c)
	@mkdir -p $(@D)
	$(LINK) $^ -lcmocka -lm -ldl -o $@
