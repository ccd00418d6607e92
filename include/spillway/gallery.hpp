#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "spillway/plan.hpp"

/// Model problems. They are ordinary matrices, of the kinds that a user can build. A neighbour
/// outside the grid is left out of its row. All throw `BadInput` for a negative or absurd extent.
namespace spillway::gallery {

/// 2-D: −1 for each of 4 or 8 neighbours, and 4 or 8 on the diagonal.
template <Scalar T = double>
Stencil<T> poisson5(Index nx, Index ny);
template <Scalar T = double>
Stencil<T> poisson9(Index nx, Index ny);

/// 3-D: −1 for each of 6 or 26 neighbours, and 6 or 26 on the diagonal.
template <Scalar T = double>
Stencil<T> poisson7(Index nx, Index ny, Index nz);
template <Scalar T = double>
Stencil<T> poisson27(Index nx, Index ny, Index nz);

/// As `poisson7`, but the diagonal is the number of neighbours present. Singular.
template <Scalar T = double>
Stencil<T> neumann7(Index nx, Index ny, Index nz);

/// −1 along x and y, −1000 along z, and 2004 on the diagonal.
template <Scalar T = double>
Stencil<T> anisotropic7(Index nx, Index ny, Index nz);

/// −1.5 for the three lower neighbours, −1 for the three upper, and 7.5 on the diagonal.
template <Scalar T = double>
Stencil<T> convection7(Index nx, Index ny, Index nz);

/// Diffusion whose coefficient jumps between 1 and 1000 on a checkerboard of 21-cell cubes.
template <Scalar T = double>
Stencil<T> jump7(Index nx, Index ny, Index nz, Place place = on_host, const Context& context = {});

/// `jump7` as plain CSR with its grid hidden: within each whole run of 4096 unknowns, position p
/// becomes 1237·p mod 4096.
template <Scalar T = double>
Csr<T> scrambled7(Index nx, Index ny, Index nz, Place place = on_host, const Context& context = {});

/// Off-diagonals uniform in (−1, 1) and the diagonal uniform in (3, 4), from a fixed seed.
template <Scalar T = double>
Stencil<T> tridiagonal(Index rows, Place place = on_host, const Context& context = {});

/// The families above, by name.
[[nodiscard]] std::vector<std::string> families();

/// Whether `text` starts with a family's name and a colon.
[[nodiscard]] bool is_name(std::string_view text);

/// The matrix called `name`, such as "poisson7:2500x2000x20", or "poisson7:64" for a cube.
template <Scalar T = double>
Matrix<T> make(std::string_view name, Place place = on_host, const Context& context = {});

/// Its usual right-hand side: all ones, except x − (nx − 1)/2 for `neumann7`.
template <Scalar T = double>
Vector<T> right_hand_side(std::string_view name, Place place = on_host,
                          const Context& context = {});

/// Numbers uniform in (−1, 1), in both parts if complex. A seed gives the same bits at any place.
template <Scalar T = double>
Vector<T> random_vector(Index size, std::uint64_t seed = 0, Place place = on_host,
                        const Context& context = {});

/// Plans the solve of the matrix called `name` without making it. The matrix, and b and x unless
/// `options.vectors` places them, are taken to lie on the plan's device.
template <Scalar T = double>
[[nodiscard]] Plan plan(std::string_view name, const Options& options = {});

}  // namespace spillway::gallery
