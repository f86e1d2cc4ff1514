// The vector scan in plain scalar code: the oracle for the conformance suite and the self-test.
#pragma once

#include "kernels/device.h"

namespace akin::kernels::reference {

/// The product of one row's codes with a query's.
int32_t code_product(const std::byte* block, uint32_t row, const int8_t* query, uint32_t dims);
int32_t nibble_product(const std::byte* block, uint32_t row, const int8_t* query, uint32_t dims);

/// Device::scan, over parts in host memory.
ScanResult scan(const ScanJob& job);

}  // namespace akin::kernels::reference
