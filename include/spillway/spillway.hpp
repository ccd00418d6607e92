#pragma once

// IWYU pragma: begin_exports
#include "spillway/gallery.hpp"
#include "spillway/io.hpp"
#include "spillway/solve.hpp"
#include "spillway/tridiagonal.hpp"
// IWYU pragma: end_exports
