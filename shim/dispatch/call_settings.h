/* Turns the user's settings into what the back ends need for one call. */
#pragma once

#include "shim/runtime/gpu_settings.h"

struct gpu_settings gpu_settings_for(const struct call *call);
