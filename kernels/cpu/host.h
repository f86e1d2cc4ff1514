// What this process may use of its machine, within the limits of its container.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

namespace akin::kernels::cpu {

std::string processor_name();
size_t usable_cores();
uint64_t usable_memory();

}  // namespace akin::kernels::cpu
