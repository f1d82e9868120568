#pragma once

#include "devices/source.h"

namespace muster::devices {

// For an agent in a pilot: leaves only the RDMA ports, and the GPUs of a list such as CUDA_VISIBLE_DEVICES has.
void keep_only_allotted(Survey& survey, std::string_view list);

}  // namespace muster::devices
