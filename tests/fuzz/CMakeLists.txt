# Each fuzz_NAME.c is a libFuzzer target. Without TIDEMARK_FUZZ it is an object library that is not built by default,
# so that clang-tidy finds it in compile_commands.json.
file(GLOB targets CONFIGURE_DEPENDS fuzz_*.c)
foreach(source IN LISTS targets)
  get_filename_component(name ${source} NAME_WE)
  if(TIDEMARK_FUZZ)
    add_executable(${name} ${source})
    target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  else()
    add_library(${name} OBJECT EXCLUDE_FROM_ALL ${source})
  endif()
  target_link_libraries(${name} PRIVATE consumer)
endforeach()
