#include "verbs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <complex>
#include <filesystem>

#include "input.hpp"
#include "nodes.hpp"
#include "spillway/spillway.hpp"

namespace spillway::cli {
namespace {

namespace fs = std::filesystem;

// The files that a request reads. There is no `matrix` for a gallery name.
struct Inputs {
  explicit Inputs(const Request& request) {
    if (!gallery::is_name(request.system)) matrix.emplace(request.system);
    if (request.rhs && request.rhs != "ones" && request.rhs != "random") rhs.emplace(*request.rhs);
    if (!matrix && (request.coordinates || request.near_null_vectors)) {
      throw BadInput(
          "--coordinates and --near-null-vectors go with a matrix file, not a gallery name.");
    }
    if (request.guess) guess.emplace(*request.guess);
    complex = matrix && matrix->read(holds_complex);
    for (const auto* file : {&rhs, &guess}) {
      if (*file && (*file)->read(holds_complex_vectors)) complex = true;
    }
  }

  std::optional<InputFile> matrix;
  std::optional<InputFile> rhs;
  std::optional<InputFile> guess;
  bool complex = false;
};

// A name beside `out` that no file has. A pipe or a device has no such place.
std::optional<std::string> name_for_partial(const fs::path& out) {
  std::error_code unknown;
  const fs::file_status status = fs::symlink_status(out, unknown);
  if (fs::exists(status) &&
      (!fs::is_regular_file(out, unknown) || out.string().starts_with("/dev/"))) {
    return std::nullopt;
  }
  for (int number = 1;; ++number) {
    const fs::path name =
        out.parent_path() / fmt::format("partial-{}-{}", number, out.filename().string());
    if (!fs::exists(fs::symlink_status(name, unknown))) return name.string();
  }
}

// The verbs, for one scalar type.
template <Scalar T>
class Job {
 public:
  Job(const Request& request, const Inputs& inputs, Monitor& monitor)
      : request_(request), inputs_(inputs), monitor_(monitor), options_(request.options) {}

  Outcome perform() {
    if (request_.verb == Verb::solve) return solve();
    if (request_.verb == Verb::plan) return outcome_of(plan());
    const Matrix<T> A = matrix();
    if (request_.verb == Verb::inspect) {
      monitor_.begin("inspecting the matrix");
      return outcome_of(inspect(A, context()), is_complex<T>);
    }
    monitor_.begin("writing the matrix");
    write_matrix(*request_.out, A, context());
    return {};
  }

 private:
  Plan plan() {
    if (!inputs_.matrix) return gallery::plan<T>(request_.system, options_);
    const Matrix<T> A = matrix();
    monitor_.begin("analysing the matrix");
    return spillway::plan(A, options_);
  }

  Outcome solve() {
    if (!inputs_.matrix) follow(plan());
    const Matrix<T> A = matrix();
    const Vector<T> b = right_hand_side(A.rows());
    if (b.size() > A.rows()) return solve_several(A, b);
    const auto [x, report] = inputs_.guess ? solve_from_guess(A, b) : solve_from_zero(A, b);
    if (request_.out) {
      monitor_.begin("writing x");
      write_vector(*request_.out, x);
    }
    return outcome_of(report);
  }

  // A gallery system is made where its plan puts it, and solved there.
  void follow(const Plan& plan) {
    if (!plan.fits) throw DoesNotFit(plan);
    place_ = plan.device == "gpu" ? on_gpu : on_host;
    options_.device = plan.device;
    options_.vectors = place_;
  }

  Solution<T> solve_from_zero(const Matrix<T>& A, const Vector<T>& b) {
    begin_solving();
    return spillway::solve(A, b, options_);
  }

  Solution<T> solve_from_guess(const Matrix<T>& A, const Vector<T>& b) {
    Vector<T> x = guess_for(b, A.rows());
    begin_solving();
    Report report = Solver<T>(A, options_).solve(b, x);
    return {std::move(x), std::move(report)};
  }

  Outcome solve_several(const Matrix<T>& A, const Vector<T>& b) {
    const Columns columns(b.size() / A.rows());
    Solutions<T> found;
    if (inputs_.guess) found.x = guess_for(b, A.rows());
    begin_solving();
    try {
      if (inputs_.guess) {
        found.reports = Solver<T>(A, options_).solve(b, found.x, columns);
      } else {
        found = spillway::solve(A, b, columns, options_);
      }
    } catch (const NotSolved& failure) {
      return keep_solved(inputs_.guess ? found.x : failure.x<T>(), failure);
    }
    if (request_.out) {
      monitor_.begin("writing x");
      write_vectors(*request_.out, found.x, A.rows());
    }
    return outcome_of(found.reports);
  }

  // `--out` is only ever a whole answer, so the columns that were solved go beside it.
  Outcome keep_solved(const Vector<T>& x, const NotSolved& failure) {
    const std::vector<Report>& reports = failure.reports();
    std::optional<std::string> kept;
    if (request_.out && std::ranges::any_of(reports, &Report::succeeded) &&
        reports.back().status != Status::cancelled) {
      kept = name_for_partial(*request_.out);
    }
    std::string complaint = failure.what();
    if (kept) {
      monitor_.begin("writing x");
      write_vectors(*kept, x, x.size() / std::ssize(reports));
      complaint += fmt::format(" All columns, solved or not, are in {}.", *kept);
    }
    Outcome outcome = outcome_of(reports, kept);
    outcome.complaint = complaint;
    return outcome;
  }

  Vector<T> guess_for(const Vector<T>& b, Index rows) {
    monitor_.begin("reading the guess");
    Vector<T> x = vectors_in(*inputs_.guess, rows);
    if (x.size() == b.size()) return x;
    throw BadInput(
        fmt::format("the guess and b must have as many columns, but {} has {} and b has {}.",
                    inputs_.guess->name(), x.size() / rows, b.size() / rows));
  }

  void begin_solving() {
    monitor_.begin("solving");
    options_.progress = [this](const Progress& progress) { return monitor_.advance(progress); };
  }

  Matrix<T> matrix() {
    if (!inputs_.matrix) {
      monitor_.begin("making the matrix");
      return gallery::make<T>(request_.system, place_, context());
    }
    monitor_.begin("reading the matrix");
    Csr<T> A =
        inputs_.matrix->read([&](const fs::path& path) { return read_matrix<T>(path, context()); });
    if (A.rows() != A.columns() && (request_.verb == Verb::solve || request_.verb == Verb::plan)) {
      throw BadInput(
          fmt::format("{}: a system must be square, but this has {} rows and {} columns.",
                      request_.system, A.rows(), A.columns()));
    }
    read_nodes(request_, A.rows(), options_.nodes);
    return A;
  }

  Vector<T> right_hand_side(Index rows) {
    monitor_.begin(inputs_.rhs ? "reading b" : "making b");
    if (inputs_.rhs) return vectors_in(*inputs_.rhs, rows);
    if (request_.rhs == "random") return gallery::random_vector<T>(rows, 0, place_, context());
    if (request_.rhs || inputs_.matrix) return Vector<T>(rows, T{1}, place_, context());
    return gallery::right_hand_side<T>(request_.system, place_, context());
  }

  Vector<T> vectors_in(const InputFile& file, Index rows) {
    Vector<T> values =
        file.read([&](const fs::path& path) { return read_vectors<T>(path, rows, context()); });
    if (place_ == on_host) return values;
    return values.to(place_);
  }

  [[nodiscard]] const Context& context() const { return options_.context; }

  const Request& request_;
  const Inputs& inputs_;
  Monitor& monitor_;
  Options options_;
  Place place_ = on_host;
};

template <class Part>
Outcome perform_in(const Request& request, const Inputs& inputs, Monitor& monitor) {
  if (inputs.complex) return Job<std::complex<Part>>(request, inputs, monitor).perform();
  return Job<Part>(request, inputs, monitor).perform();
}

// What looks like no file's name was probably meant for the gallery.
void check_system(const std::string& system) {
  std::error_code unknown;
  if (gallery::is_name(system) || system.find_first_of("./") != std::string::npos ||
      fs::exists(system, unknown)) {
    return;
  }
  throw BadInput(fmt::format(
      "\"{}\" is neither a file nor a gallery name like poisson7:64; the gallery has {}.", system,
      fmt::join(gallery::families(), ", ")));
}

void check_out(const Request& request) {
  check_writable(*request.out);
  std::error_code no_such_file;
  if (request.verb == Verb::solve && fs::equivalent(*request.out, request.system, no_such_file)) {
    throw BadInput(fmt::format("--out {} would replace the matrix with x; choose another name.",
                               *request.out));
  }
}

}  // namespace

Outcome perform(const Request& request, Monitor& monitor) {
  check_system(request.system);
  if (request.out && request.verb != Verb::plan) check_out(request);
  monitor.begin("reading the input");
  const Inputs inputs(request);
  return request.single_precision ? perform_in<float>(request, inputs, monitor)
                                  : perform_in<double>(request, inputs, monitor);
}

}  // namespace spillway::cli
