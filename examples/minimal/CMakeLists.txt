cmake_minimum_required(VERSION 3.25)
project(shop LANGUAGES CXX)

set(HOTROW_REPOSITORY "" CACHE STRING "A git URL to build hotrow from, in place of an installed one")

if(HOTROW_REPOSITORY)
  include(FetchContent)
  FetchContent_Declare(hotrow GIT_REPOSITORY ${HOTROW_REPOSITORY} GIT_TAG main)
  FetchContent_MakeAvailable(hotrow)
else()
  find_package(hotrow 0.1 REQUIRED)
endif()

add_executable(shop main.cpp)
target_link_libraries(shop PRIVATE hotrow::hotrow)
