cmake_minimum_required(VERSION 3.25)
project(tour LANGUAGES CXX)

if(NOT TARGET hotrow::hotrow)
  find_package(hotrow 0.1 REQUIRED)
endif()

add_executable(tour main.cpp counters.cpp events.cpp jobs.cpp locks.cpp stock.cpp workflows.cpp)
target_link_libraries(tour PRIVATE hotrow::hotrow)
# As one translation unit, so that Asio's headers are read once.
set_target_properties(tour PROPERTIES UNITY_BUILD ON)
