# Debian packages, for `make deb`: the extension, akin-load, and one for each GPU module that is built.
ask_pg_config(pg_version --version)
string(REGEX MATCH "[0-9]+" pg_major "${pg_version}")
set(base postgresql-${pg_major}-akin)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The Akin contributors")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "exact similarity search inside PostgreSQL")
set(CPACK_PACKAGING_INSTALL_PREFIX /usr)
set(CPACK_STRIP_FILES ON)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION database)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)

macro(akin_package component name depends description)
  string(TOUPPER ${component} upper)
  list(APPEND CPACK_COMPONENTS_ALL ${component})
  set(CPACK_DEBIAN_${upper}_PACKAGE_NAME ${name})
  set(CPACK_DEBIAN_${upper}_PACKAGE_DEPENDS "${depends}")
  set(CPACK_DEBIAN_${upper}_DESCRIPTION "${description}")
  install(FILES LICENSE DESTINATION share/doc/${name} RENAME copyright
          COMPONENT ${component} EXCLUDE_FROM_ALL)
endmacro()

akin_package(extension ${base} postgresql-${pg_major} "The extension, with its CPU engine.")
set(CPACK_DEBIAN_EXTENSION_PACKAGE_RECOMMENDS akin-load)

# On PATH, where Debian does not put a server's programs.
install(TARGETS akin-load DESTINATION bin COMPONENT client EXCLUDE_FROM_ALL)
akin_package(client akin-load libpq5 "The loader for FASTA, FASTQ, .npy and .fvecs files.")

foreach(api cuda hip vulkan)
  if(TARGET akin-${api})
    akin_package(${api} ${base}-${api} "${base} (= ${PROJECT_VERSION})" "The ${api} module.")
  endif()
endforeach()
include(CPack)
