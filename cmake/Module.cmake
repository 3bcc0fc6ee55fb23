# Defines the static library `name` from all C files under the top-level directory `name`, except main.c.
# PACKAGES lists its pkg-config dependencies, and LIBRARIES its other link dependencies.
function(tidemark_module name)
  cmake_parse_arguments(ARG "" "" "PACKAGES;LIBRARIES" ${ARGN})
  pkg_check_modules(${name}_packages REQUIRED IMPORTED_TARGET GLOBAL ${ARG_PACKAGES})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${name}/*.c)
  list(FILTER sources EXCLUDE REGEX "/main\\.c$")
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} PUBLIC ${ARG_LIBRARIES} PkgConfig::${name}_packages)
endfunction()
