// What all shaders share. types.glsl and formulas.glsl are generated from the C++ headers, by
// cmake/modules/glsl_types.cmake.

#extension GL_EXT_buffer_reference : require
#extension GL_EXT_control_flow_attributes : require
#extension GL_EXT_scalar_block_layout : require
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
#extension GL_EXT_spirv_intrinsics : require

#define Address uint64_t
#define POINTER(Name, Type, alignment) \
  layout(buffer_reference, scalar, buffer_reference_align = alignment) buffer Name { Type at[]; }
#define ARGUMENTS(Type, name) layout(push_constant, scalar) uniform Arguments { Type name; }
#define sizeof(Type) size_of_##Type
#define offsetof(Type, member) offset_of_##Type##_##member

#include "types.glsl"

POINTER(Words, uint, 4);
POINTER(Ints, int, 4);
POINTER(Floats, float, 4);
POINTER(Longs, uint64_t, 8);

/// Which of the shader's kernels this is.
layout(constant_id = 0) const uint kVariant = 0;

uint groups_for(uint count, uint each) {
  return (count + each - 1) / each;
}
