// The akin.* settings.
#pragma once

#include "src/protocol/messages.h"

namespace akin::pg {

void define_settings();

protocol::DeviceChoice chosen_device();
protocol::Limits engine_limits();
bool search_enabled();
double wanted_recall();

}  // namespace akin::pg
