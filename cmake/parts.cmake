# Each folder of sources is a part: one object library, compiled as one translation unit.
# Boost's headers cost more than our code does, and this way they are read once a folder.

# What all of our own code is compiled with.
add_library(hotrow_internal INTERFACE)
target_compile_features(hotrow_internal INTERFACE cxx_std_20)
target_compile_definitions(hotrow_internal INTERFACE HOTROW_VERSION="${PROJECT_VERSION}")
target_compile_options(hotrow_internal INTERFACE -Wall -Wextra -Wpedantic -Wshadow -Wno-missing-field-initializers
                       $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage> -ffile-prefix-map=${PROJECT_SOURCE_DIR}/=)
target_include_directories(hotrow_internal INTERFACE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src
                           ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR}/generated/src ${PROJECT_BINARY_DIR}/generated)
target_link_libraries(hotrow_internal INTERFACE ${HOTROW_DEPENDENCIES})

# Writes <folder>/embedded.hpp, in which add.lua is the constant hotrow::<folder>::embedded::add_lua and
# `all` and `names` list every file. A line "--@include name" is replaced by the file of that name beside it.
function(hotrow_embed folder)
  cmake_path(GET folder FILENAME space)
  set(code "#pragma once\n#include <array>\n#include <string_view>\nnamespace hotrow::${space}::embedded {\n")
  foreach(path IN LISTS ARGN)
    file(READ ${path} text)
    while(text MATCHES "--@include ([^\n]+)")
      cmake_path(REPLACE_FILENAME path ${CMAKE_MATCH_1} OUTPUT_VARIABLE included)
      file(READ ${included} included_text)
      string(REPLACE "${CMAKE_MATCH_0}" "${included_text}" text "${text}")
    endwhile()
    cmake_path(GET path FILENAME name)
    string(APPEND file_names "std::string_view(\"${name}\"), ")
    string(MAKE_C_IDENTIFIER ${name} name)
    string(LENGTH "${text}" size)
    string(APPEND code "inline constexpr std::string_view ${name}{R\"embedded(${text})embedded\", ${size}};\n")
    string(APPEND names "${name}, ")
  endforeach()
  string(APPEND code "inline constexpr std::array all{${names}};\ninline constexpr std::array names{${file_names}};\n}\n")
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/${folder}/embedded.hpp CONTENT "@code@" @ONLY)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ARGN})
endfunction()

# Adds every folder under `root` that has sources to `target`. Further arguments are libraries that they use.
function(hotrow_add_parts target root)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/${root}/*.cpp)
  list(TRANSFORM sources REPLACE "/[^/]+$" "" OUTPUT_VARIABLE folders)
  list(REMOVE_DUPLICATES folders)
  list(REMOVE_ITEM folders ${HOTROW_LEFT_OUT})
  foreach(folder IN LISTS folders)
    set(here ${PROJECT_SOURCE_DIR}/${folder})
    string(MAKE_C_IDENTIFIER hotrow_${folder} part)
    file(GLOB own ${here}/*.cpp)
    add_library(${part} OBJECT ${own})
    set_target_properties(${part} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
    target_link_libraries(${part} PRIVATE hotrow_internal ${ARGN})
    target_sources(${target} PRIVATE $<TARGET_OBJECTS:${part}>)
    file(GLOB texts CONFIGURE_DEPENDS ${here}/*.lua ${here}/*.sql ${here}/assets/*)
    if(texts)
      hotrow_embed(${folder} ${texts})
    endif()
  endforeach()
endfunction()
