# Usage: cmake -DHEADERS=… -DOUTPUT_FOLDER=… -P glsl_types.cmake
# Derives from the kernels' headers what the shaders would otherwise retype:
#   types.glsl     constants, enumerators and structs, with their sizes and their members' offsets.
#                  A pointer becomes an Address.
#   formulas.glsl  the functions that are marked AKIN_FORMULA, with no fused multiply-adds.
#   types.inc      asserts in C++ that each member lies where the shaders, which use the scalar
#                  layout, expect it.
cmake_minimum_required(VERSION 4.4)

set(enums Metric Summand)
# Each after those that it contains.
set(structs RowTerms QueryTerms PointTerms Interval Shortlist Contacts Edge Peak ScanPart QueryState
    ListedBlock Task StripState FilterArguments TrimArguments PointsArguments VectorArguments
    SumArguments AlignArguments SweepArguments)
# These hold arrays or bytes. They get only offsets, by which shaders read single members.
set(addressed_structs BlockHeader Scoring)

# For each C++ type: its GLSL type, its size and its alignment.
set(type_bool none 1 1)
set(type_int8_t none 1 1)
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

foreach(name ${enums})
  string(REGEX MATCH "enum class ${name} : uint32_t {([^}]*)}" found "${source}")
  string(REGEX MATCHALL "k[A-Za-z0-9]+" enumerators "${CMAKE_MATCH_1}")
  foreach(enumerator ${enumerators})
    list(FIND enumerators ${enumerator} number)
    string(APPEND glsl "const uint ${enumerator} = ${number};\n")
  endforeach()
endforeach()

string(REGEX MATCHALL "inline constexpr (float|int32_t|uint32_t|unsigned) [^@]*" constants "${source}")
foreach(constant ${constants})
  string(REGEX MATCH "constexpr ([^ ]+) (.*)" found "${constant}")
  list(GET type_${CMAKE_MATCH_1} 0 type)
  string(REPLACE "'" "" definition "${CMAKE_MATCH_2}")
  string(APPEND glsl "const ${type} ${definition};\n")
  if(definition MATCHES "^([A-Za-z0-9]+) = ([0-9]+)$")
    set(value_${CMAKE_MATCH_1} ${CMAKE_MATCH_2})
  endif()
endforeach()

foreach(name ${structs} ${addressed_structs})
  # The members come first, and a blank line ends them.
  if(NOT source MATCHES "\nstruct ${name} {\n(([^\n}][^\n]*\n)+)")
    message(FATAL_ERROR "No struct ${name} in ${HEADERS}")
  endif()
  string(REGEX REPLACE " = [^@]*" "" members "${CMAKE_MATCH_1}")
  string(REGEX MATCHALL "[^ \n][^@]*@" members "${members}")
  set(fields "")
  string(APPEND glsl "\n")
  set(offset 0)
  set(struct_alignment 4)
  foreach(member ${members})
    string(REGEX MATCH "([A-Za-z0-9_]+)(\\*?)[ \n]+([a-z_0-9]+)((\\[k[A-Za-z0-9]+\\])*)@" found "${member}")
    set(field ${CMAKE_MATCH_3})
    set(extents "${CMAKE_MATCH_4}")
    set(type ${type_${CMAKE_MATCH_1}})
    if(CMAKE_MATCH_2)
      set(type ${type_pointer})
    endif()
    if(NOT found OR NOT type)
      message(FATAL_ERROR "No GLSL type for this member of ${name}: ${member}")
    endif()
    list(POP_FRONT type glsl_type size alignment)
    string(REGEX MATCHALL "k[A-Za-z0-9]+" extents "${extents}")
    foreach(extent ${extents})
      math(EXPR size "${size} * ${value_${extent}}")
    endforeach()
    math(EXPR offset "(${offset} + ${alignment} - 1) / ${alignment} * ${alignment}")
    string(APPEND fields "  ${glsl_type} ${field};\n")
    string(APPEND glsl "const uint offset_of_${name}_${field} = ${offset};\n")
    string(APPEND checks "static_assert(offsetof(${name}, ${field}) == ${offset});\n")
    math(EXPR offset "${offset} + ${size}")
    if(alignment GREATER struct_alignment)
      set(struct_alignment ${alignment})
    endif()
  endforeach()
  math(EXPR padding "${offset} % ${struct_alignment}")
  if(padding)
    string(APPEND fields "  uint padding;\n")
    math(EXPR offset "${offset} + ${struct_alignment} - ${padding}")
  endif()
  string(APPEND glsl "const uint size_of_${name} = ${offset};\n")
  if(name IN_LIST structs)
    string(APPEND glsl "struct ${name} {\n${fields}};\n")
  endif()
  string(APPEND checks "static_assert(sizeof(${name}) == ${offset});\n")
  set(type_${name} ${name} ${offset} ${struct_alignment})
endforeach()

# A formula runs to the first line that is not indented. A precise result makes all that leads to it
# precise.
string(REGEX MATCHALL "\nAKIN_FORMULA [^\n]*\n(( [^\n]*)?\n)*}" formulas "${source}")
list(JOIN formulas "\n" formulas)
string(REPLACE "AKIN_FORMULA" "precise" formulas "${formulas}")
string(REGEX REPLACE "const ([A-Za-z]+)&" "\\1" formulas "${formulas}")
string(REGEX REPLACE "static_cast<([a-z]+)>" "\\1" formulas "${formulas}")
string(REPLACE "Metric::" "" formulas "${formulas}")
string(REPLACE "Metric " "uint " formulas "${formulas}")
string(REPLACE "int32_t " "int " formulas "${formulas}")
string(REPLACE "fabsf(" "abs(" formulas "${formulas}")
string(REPLACE "@" ";" formulas "${formulas}")

file(WRITE ${OUTPUT_FOLDER}/types.glsl "${glsl}")
file(WRITE ${OUTPUT_FOLDER}/formulas.glsl "// Generated from the headers in kernels/.\n${formulas}\n")
file(WRITE ${OUTPUT_FOLDER}/types.inc "${checks}")
