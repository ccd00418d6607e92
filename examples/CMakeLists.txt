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
