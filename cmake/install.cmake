# `cmake --install` and the Debian packages. The components are `program` and `library`.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(pkg_config_modules hiredis libcurl libmariadb libpq)
if(TARGET PkgConfig::rdkafka)
  list(APPEND pkg_config_modules rdkafka)
endif()
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/hotrow)
configure_package_config_file(cmake/hotrow-config.cmake.in hotrow-config.cmake INSTALL_DESTINATION ${package_folder})
write_basic_package_version_file(hotrow-config-version.cmake COMPATIBILITY SameMinorVersion)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME library)
install(TARGETS hotrow EXPORT hotrow-targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/hotrow TYPE INCLUDE)
install(EXPORT hotrow-targets NAMESPACE hotrow:: DESTINATION ${package_folder})
install(FILES ${PROJECT_BINARY_DIR}/hotrow-config.cmake ${PROJECT_BINARY_DIR}/hotrow-config-version.cmake
        DESTINATION ${package_folder})

if(HOTROW_PROGRAM)
  set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME program)
  install(TARGETS hotrow_program)
  install(FILES packaging/hotrow.service DESTINATION lib/systemd/system)
  install(FILES packaging/sysusers.conf DESTINATION lib/sysusers.d RENAME hotrow.conf)
  install(FILES packaging/tmpfiles.conf DESTINATION lib/tmpfiles.d RENAME hotrow.conf)
  install(FILES README.md README.ko.md CHANGELOG.md TYPE DOC)
  install(DIRECTORY docs examples TYPE DOC USE_SOURCE_PERMISSIONS REGEX "/(target|build|__pycache__)$" EXCLUDE)
endif()

if(PROJECT_IS_TOP_LEVEL)
  include(packaging/debian/packages.cmake)
endif()
