# What CPack needs to make hotrow_VERSION_ARCH.deb and libhotrow-dev_VERSION_ARCH.deb. See scripts/package.
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The hotrow project")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE
    WORLD_READ WORLD_EXECUTE)

set(CPACK_DEBIAN_PROGRAM_PACKAGE_NAME hotrow)
set(CPACK_DEBIAN_PROGRAM_DESCRIPTION "An HTTP service for stock, counters, workflows, locks and jobs on your own tables.")
set(CPACK_DEBIAN_PROGRAM_PACKAGE_SECTION database)
set(CPACK_DEBIAN_PROGRAM_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PROGRAM_PACKAGE_DEPENDS "init-system-helpers, tzdata")
set(CPACK_DEBIAN_PROGRAM_PACKAGE_RECOMMENDS "ca-certificates, redis-server")
set(CPACK_DEBIAN_PROGRAM_PACKAGE_CONTROL_EXTRA ${CMAKE_CURRENT_LIST_DIR}/postinst ${CMAKE_CURRENT_LIST_DIR}/prerm
    ${CMAKE_CURRENT_LIST_DIR}/postrm)

set(boost ${Boost_VERSION_MAJOR}.${Boost_VERSION_MINOR})
set(development libboost${boost}-dev libboost-json${boost}-dev libboost-url${boost}-dev libcctz-dev
    libcurl4-openssl-dev libhiredis-dev libmariadb-dev libpq-dev libspdlog-dev libsqlite3-dev libssl-dev
    libtomlplusplus-dev pkgconf tzdata)
if(TARGET PkgConfig::rdkafka)
  list(APPEND development librdkafka-dev)
endif()
set(CPACK_DEBIAN_LIBRARY_PACKAGE_NAME libhotrow-dev)
set(CPACK_DEBIAN_LIBRARY_DESCRIPTION "The C++20 library: its headers, its static archive and its CMake package.")
set(CPACK_DEBIAN_LIBRARY_PACKAGE_SECTION libdevel)
list(JOIN development ", " CPACK_DEBIAN_LIBRARY_PACKAGE_DEPENDS)

include(CPack)
