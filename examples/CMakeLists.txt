# add_example(NAME EXPECTED [ARGUMENTS…]) builds NAME.cpp, and tests that it prints EXPECTED.
function(add_example name expected)
  add_executable(example_${name} ${name}.cpp)
  target_link_libraries(example_${name} PRIVATE spillway::spillway)
  add_test(NAME example.${name}
           COMMAND sh -ec [[output=$("$@"); echo "$output" | grep -F -- "$0"]]
                   "${expected}" $<TARGET_FILE:example_${name}> ${ARGN})
endfunction()

add_example(poisson "converged" 25 20 4)
add_example(csr_arrays "x = 1 2 3")
add_example(heat_equation "decayed as it should")
add_example(own_operator "x[49] = 1275")
add_example(progress "cancelled after")
add_example(adi "as it should" 37)
add_example(tridiagonal_sizes "8192" 8192)
if(SPILLWAY_CUDA)
  target_compile_definitions(example_tridiagonal_sizes PRIVATE WITH_CUSPARSE)
  target_link_libraries(example_tridiagonal_sizes PRIVATE CUDA::cusparse)
endif()
