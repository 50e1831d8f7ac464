find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(Boost 1.81 REQUIRED CONFIG COMPONENTS json url)
find_package(OpenSSL 3.0 REQUIRED)
find_package(SQLite3 3.38 REQUIRED)
find_package(spdlog REQUIRED)
find_package(tomlplusplus REQUIRED)
find_library(CCTZ_LIBRARY cctz REQUIRED)
# It must be built with OpenSSL, to which hotrow gives its authorities.
pkg_check_modules(curl REQUIRED IMPORTED_TARGET libcurl>=7.87)
pkg_check_modules(hiredis REQUIRED IMPORTED_TARGET hiredis)
pkg_check_modules(mariadb REQUIRED IMPORTED_TARGET libmariadb)
pkg_check_modules(pq REQUIRED IMPORTED_TARGET libpq>=14)

set(HOTROW_DEPENDENCIES
    Boost::json
    Boost::url
    OpenSSL::SSL
    PkgConfig::curl
    PkgConfig::hiredis
    PkgConfig::mariadb
    PkgConfig::pq
    SQLite::SQLite3
    spdlog::spdlog
    tomlplusplus::tomlplusplus
    ${CCTZ_LIBRARY})

# For our own programs, which it makes about 15% faster. The library leaves the allocator to its user, and a debug
# build to its sanitizer. Version 3.0 is an alpha.
find_package(mimalloc 2.0 CONFIG QUIET)
set(HOTROW_ALLOCATOR $<$<NOT:$<CONFIG:Debug>>:$<TARGET_NAME_IF_EXISTS:mimalloc>>)

if(HOTROW_KAFKA)
  pkg_check_modules(rdkafka IMPORTED_TARGET rdkafka>=2.0)
endif()
if(TARGET PkgConfig::rdkafka)
  set(HOTROW_LEFT_OUT src/kafka/absent app/race/kafka/absent)
else()
  message(STATUS "Building without librdkafka: hotrow will refuse [kafka]")
  set(HOTROW_LEFT_OUT src/kafka app/race/kafka bench/kafka)
endif()
