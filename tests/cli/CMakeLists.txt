# One test for each set of needs, so that ctest shows which were skipped.
function(add_cli_tests name markers)
  add_pytest(${name} ${CMAKE_CURRENT_SOURCE_DIR} -m "${markers}")
  set_tests_properties(${name} PROPERTIES
    ENVIRONMENT SPILLWAY_BINARY=$<TARGET_FILE:spillway_cli> COST 100)
endfunction()

add_cli_tests(cli "not gpu and not data")
add_cli_tests(cli.public_files "not gpu and data")
add_cli_tests(cli.gpu "gpu and not data")
add_cli_tests(cli.public_files.gpu "gpu and data")
