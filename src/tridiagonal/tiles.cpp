#include "tridiagonal/tiles.hpp"

#include "parallel/dispatch.hpp"
#include "tridiagonal/gpu_shape.hpp"

#ifdef __CUDACC__
#include "tridiagonal/gpu_tiles.cuh"
#endif

namespace spillway::detail::tridiagonal {

template <class V>
Index gpu_link_bytes(const Systems<V>& systems) {
  Index nodes = 0;
  for (Index links = divide_up(systems.rows, TileShape<V>::of(systems, {}).rows()); links > 1;
       links = divide_up(links, most_links_in_block<V>(links, {})))
    nodes += links;
  return nodes * systems.count() * Index{sizeof(Node<V>)};
}

template <class V>
void solve_in_tiles(Runtime& runtime, Place place, const Systems<V>& systems, Outcomes outcomes,
                    void* gpu_links) {
  dispatch(
      runtime, place, [&] { solve_in_cpu_tiles(runtime.threads(), systems, outcomes); },
      [&](auto& gpu) {
        solve_in_gpu_tiles(gpu, systems, outcomes, static_cast<Node<V>*>(gpu_links));
      });
}

#define SPILLWAY_INSTANTIATE(T)                             \
  template Index gpu_link_bytes(const Systems<Number<T>>&); \
  template void solve_in_tiles(Runtime&, Place, const Systems<Number<T>>&, Outcomes, void*);
SPILLWAY_FOR_EACH_SCALAR(SPILLWAY_INSTANTIATE)

}  // namespace spillway::detail::tridiagonal
