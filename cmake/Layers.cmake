# Puts one folder of the tree, and no other, on a target's include path. A target can therefore
# include only its own layer and those that it links.
function(akin_layer target folder)
  set(root ${PROJECT_BINARY_DIR}/layers/${target})
  cmake_path(GET folder PARENT_PATH parent)
  file(MAKE_DIRECTORY ${root}/${parent})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${folder} ${root}/${folder} SYMBOLIC)
  target_include_directories(${target} PUBLIC ${root})
endfunction()

# The standard library's headers take half the time of most files. Those that bring in <format>, as
# <chrono> and <thread> do, stay out: every file would instantiate its templates anew.
function(akin_precompile target)
  set(headers algorithm array cmath condition_variable cstring functional map memory numeric optional
    span string unordered_map vector ${ARGN})
  list(TRANSFORM headers REPLACE "(.+)" "<\\1>")
  target_precompile_headers(${target} PRIVATE ${headers})
endfunction()
