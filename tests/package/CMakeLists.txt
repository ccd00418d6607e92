set(environment CXX=${CMAKE_CXX_COMPILER} CMAKE_COMMAND=${CMAKE_COMMAND}
                SPILLWAY_BUILD_FOLDER=${PROJECT_BINARY_DIR})
if(SPILLWAY_CUDA)
  list(APPEND environment CUDACXX=${CMAKE_CUDA_COMPILER})
endif()

set(suites docs scripts)
if(SPILLWAY_INSTALL)
  list(APPEND suites consumer)
endif()
foreach(suite ${suites})
  add_pytest(package.${suite} ${CMAKE_CURRENT_SOURCE_DIR}/test_${suite}.py)
  set_tests_properties(package.${suite} PROPERTIES ENVIRONMENT "${environment}" COST 50)
endforeach()
