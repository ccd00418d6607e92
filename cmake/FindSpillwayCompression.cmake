# Finds libarchive and its compressors as static libraries, and defines `spillway::compression`.
# The shared libarchive would load libxml2 and ICU, which takes longer than a small solve.
#
# Debian and Ubuntu: libarchive-dev zlib1g-dev libbz2-dev liblzma-dev libzstd-dev

find_path(SpillwayCompression_INCLUDE_DIR archive.h)
find_path(SpillwayCompression_ZLIB_INCLUDE_DIR zlib.h)
set(spillway_compression_variables "")
set(spillway_compression_libraries "")
foreach(name archive z bz2 lzma zstd)
  find_library(SpillwayCompression_${name}_LIBRARY lib${name}.a)
  list(APPEND spillway_compression_variables SpillwayCompression_${name}_LIBRARY)
  list(APPEND spillway_compression_libraries ${SpillwayCompression_${name}_LIBRARY})
endforeach()

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(SpillwayCompression
  REQUIRED_VARS ${spillway_compression_variables} SpillwayCompression_INCLUDE_DIR
                SpillwayCompression_ZLIB_INCLUDE_DIR
  REASON_FAILURE_MESSAGE "Install libarchive-dev zlib1g-dev libbz2-dev liblzma-dev libzstd-dev.")

if(SpillwayCompression_FOUND AND NOT TARGET spillway::compression)
  add_library(spillway::compression INTERFACE IMPORTED)
  target_include_directories(spillway::compression INTERFACE
    ${SpillwayCompression_INCLUDE_DIR} ${SpillwayCompression_ZLIB_INCLUDE_DIR})
  target_link_libraries(spillway::compression INTERFACE ${spillway_compression_libraries})
endif()
