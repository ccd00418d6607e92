# Installs the library, its headers, the command, and a package that may be moved afterwards.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/spillway)

install(TARGETS spillway EXPORT spillway-targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT spillway-targets NAMESPACE spillway:: DESTINATION ${package_folder})
install(DIRECTORY include/spillway TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)
if(SPILLWAY_BUILD_CLI)
  install(TARGETS spillway_cli)
endif()

get_filename_component(cuda_root "${CUDAToolkit_BIN_DIR}" DIRECTORY)
configure_file(cmake/spillway-config.cmake.in spillway-config.cmake @ONLY)
write_basic_package_version_file(spillway-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/spillway-config.cmake
              ${PROJECT_BINARY_DIR}/spillway-config-version.cmake
              cmake/FindSpillwayCompression.cmake
        DESTINATION ${package_folder})
