# Sets the PG_*DIR folders, and defines the targets postgresql, for the server's headers, and libpq.
function(ask_pg_config variable option)
  execute_process(COMMAND ${PG_CONFIG} ${option} OUTPUT_VARIABLE value RESULT_VARIABLE status
                  OUTPUT_STRIP_TRAILING_WHITESPACE)
  if(NOT status EQUAL 0)
    message(FATAL_ERROR "Could not run ${PG_CONFIG}. Run 'make deps', or set PG_CONFIG.")
  endif()
  set(${variable} ${value} PARENT_SCOPE)
endfunction()

ask_pg_config(PG_BINDIR --bindir)
ask_pg_config(PG_LIBDIR --libdir)
ask_pg_config(PG_PKGLIBDIR --pkglibdir)
ask_pg_config(PG_SHAREDIR --sharedir)
ask_pg_config(PG_INCLUDEDIR --includedir)
ask_pg_config(PG_INCLUDEDIR_SERVER --includedir-server)
if(NOT EXISTS ${PG_INCLUDEDIR_SERVER}/postgres.h)
  message(FATAL_ERROR "No server headers in ${PG_INCLUDEDIR_SERVER}. Run 'make deps'.")
endif()

# conda-forge's headers ask for an xlocale.h that glibc has dropped.
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/compat/xlocale.h CONTENT "#include <locale.h>\n")

add_library(postgresql INTERFACE)
target_include_directories(postgresql SYSTEM INTERFACE ${PG_INCLUDEDIR_SERVER})
target_compile_options(postgresql INTERFACE -fno-strict-aliasing -fwrapv
  "SHELL:-idirafter \"${PG_INCLUDEDIR}\"" "SHELL:-idirafter \"${PROJECT_BINARY_DIR}/compat\"")

add_library(libpq INTERFACE)
target_compile_options(libpq INTERFACE "SHELL:-idirafter \"${PG_INCLUDEDIR}\"")
target_link_libraries(libpq INTERFACE ${PG_LIBDIR}/libpq.so)
# A PostgreSQL that brings its own zlib, as conda's does, puts that one first at run time.
find_library(ZLIB_LIBRARY NAMES libz.so.1 z HINTS ${PG_LIBDIR})
