# Usage: cmake -DHEADERS=… -DOUTPUT_FOLDER=… -P glsl_types.cmake
# Writes the kernels' constants, metrics and structs as types.glsl, so that no shader retypes them.
# A pointer becomes an Address. types.inc asserts in C++ that each member lies where the shaders,
# which use the scalar layout, expect it.
cmake_minimum_required(VERSION 3.22)

# Each after those that it contains.
set(structs RowTerms QueryTerms PointTerms Shortlist Contacts Peak ScanPart QueryState MaskedBlock
    Task StripState FilterArguments TrimArguments PointsArguments VectorArguments SumArguments
    AlignArguments SweepArguments)

# For each C++ type: its GLSL type, its size and its alignment.
set(type_float float 4 4)
set(type_int32_t int 4 4)
set(type_uint32_t uint 4 4)
set(type_unsigned uint 4 4)
set(type_Metric uint 4 4)
set(type_Key uint64_t 8 8)
set(type_RowMask uint64_t 8 8)
set(type_pointer Address 8 8)

foreach(header ${HEADERS})
  file(READ ${header} text)
  string(APPEND source "${text}")
endforeach()
string(REGEX REPLACE "//[^\n]*" "" source "${source}")
string(REPLACE ";" "@" source "${source}")  # which would separate the items of a list

set(glsl "// Generated from the headers in kernels/.\n\n")

string(REGEX MATCH "enum class Metric : uint32_t {([^}]*)}" found "${source}")
string(REGEX MATCHALL "k[A-Za-z0-9]+" metrics "${CMAKE_MATCH_1}")
foreach(metric ${metrics})
  list(FIND metrics ${metric} number)
  string(APPEND glsl "const uint ${metric} = ${number};\n")
endforeach()

string(REGEX MATCHALL "inline constexpr (float|int32_t|uint32_t|unsigned) [^@]*" constants "${source}")
foreach(constant ${constants})
  string(REGEX MATCH "constexpr ([^ ]+) (.*)" found "${constant}")
  list(GET type_${CMAKE_MATCH_1} 0 type)
  string(REPLACE "'" "" definition "${CMAKE_MATCH_2}")
  string(APPEND glsl "const ${type} ${definition};\n")
endforeach()

foreach(name ${structs})
  # The members come first, and a blank line ends them.
  if(NOT source MATCHES "\nstruct ${name} {\n(([^\n}][^\n]*\n)+)")
    message(FATAL_ERROR "No struct ${name} in ${HEADERS}")
  endif()
  string(REGEX REPLACE " = [^@]*" "" members "${CMAKE_MATCH_1}")
  string(REGEX MATCHALL "[^ \n][^@]*@" members "${members}")
  string(APPEND glsl "\nstruct ${name} {\n")
  set(offset 0)
  set(struct_alignment 4)
  foreach(member ${members})
    string(REGEX MATCH "([A-Za-z0-9_]+)(\\*?)[ \n]+([a-z_0-9]+)@" found "${member}")
    set(field ${CMAKE_MATCH_3})
    set(type ${type_${CMAKE_MATCH_1}})
    if(CMAKE_MATCH_2)
      set(type ${type_pointer})
    endif()
    if(NOT found OR NOT type)
      message(FATAL_ERROR "No GLSL type for this member of ${name}: ${member}")
    endif()
    list(POP_FRONT type glsl_type size alignment)
    math(EXPR offset "(${offset} + ${alignment} - 1) / ${alignment} * ${alignment}")
    string(APPEND glsl "  ${glsl_type} ${field};\n")
    string(APPEND checks "static_assert(offsetof(${name}, ${field}) == ${offset});\n")
    math(EXPR offset "${offset} + ${size}")
    if(alignment GREATER struct_alignment)
      set(struct_alignment ${alignment})
    endif()
  endforeach()
  math(EXPR padding "${offset} % ${struct_alignment}")
  if(padding)
    string(APPEND glsl "  uint padding;\n")
    math(EXPR offset "${offset} + 4")
  endif()
  string(APPEND glsl "};\n")
  string(APPEND checks "static_assert(sizeof(${name}) == ${offset});\n")
  set(type_${name} ${name} ${offset} ${struct_alignment})
endforeach()

file(WRITE ${OUTPUT_FOLDER}/types.glsl "${glsl}")
file(WRITE ${OUTPUT_FOLDER}/types.inc "${checks}")
