#include "arguments.hpp"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <charconv>
#include <cmath>
#include <functional>
#include <sstream>
#include <vector>

#include "spillway/gallery.hpp"

namespace spillway::cli {
namespace {

constexpr const char* general_help = R"(Examples:
  spillway solve heat.mtx --rhs b.mtx --out x.npy
  spillway solve poisson7:2500x2000x20 --tol 1e-9 --gpu-memory 12GB
  spillway plan poisson7:1000 --device gpu --gpu-memory 80GB

`spillway VERB --help` lists a verb's options.

Exit codes: 0 done, 1 not solved, 2 bad input or usage, 3 does not fit in memory,
            4 GPU fault or no GPU, 130 cancelled.)";

constexpr const char* solve_help = R"(Examples:
  spillway solve heat.mtx.gz --rhs b.txt --out x.npy
  spillway solve convection7:200 --method gmres --restart 50 --json
  spillway solve poisson7:2500x2000x20 --tol 1e-9 --gpu-memory 12GB

Vectors are .mtx, .npy, or text with one number a line; several columns are several right-hand
sides. SIZE is like 12GB, 1.5GiB or 800MB.)";

constexpr const char* plan_help = R"(Example, which needs no GPU:
  spillway plan poisson7:2500x2000x20 --device gpu --gpu-memory 12GB

It takes the options of `solve`, and writes no file. SIZE is like 12GB, 1.5GiB or 800MB.)";

std::optional<double> to_number(const std::string& text) {
  double value = 0;
  const char* last = text.data() + text.size();
  const auto [end, error] = std::from_chars(text.data(), last, value);
  if (error != std::errc{} || end != last || !std::isfinite(value)) return std::nullopt;
  return value;
}

double tolerance(const std::string& text) {
  const auto value = to_number(text);
  if (value && *value >= 0) return *value;
  throw BadInput(fmt::format("\"{}\" is not a tolerance; use 0 or more, such as 1e-8.", text));
}

Index whole_number(const std::string& text, Index least, Index most) {
  const auto value = to_number(text);
  if (value && *value >= static_cast<double>(least) && *value <= static_cast<double>(most) &&
      *value == std::floor(*value)) {
    return static_cast<Index>(*value);
  }
  throw BadInput(fmt::format("\"{}\" is not a whole number from {} to {}.", text, least, most));
}

std::size_t position_in(const std::vector<std::string_view>& names, const std::string& text) {
  const auto found = std::ranges::find(names, text);
  if (found != names.end()) return found - names.begin();
  throw BadInput(fmt::format("\"{}\" is not one of {}.", text, fmt::join(names, ", ")));
}

std::string file_name(const std::string& text) {
  if (text.empty()) throw BadInput("the file's name is empty.");
  return text;
}

class Parser {
 public:
  Parser() {
    app_.set_version_flag("--version", "spillway " SPILLWAY_VERSION, "Print the version and exit");
    app_.footer(general_help);
    app_.require_subcommand(0, 1);
    app_.get_formatter()->column_width(32);

    add_verb(Verb::solve, "solve", "Solve A x = b and check the answer", solve_help);
    add_solve_options();
    add_verb(Verb::plan, "plan", "List every buffer that a solve would hold", plan_help);
    add_solve_options();
    add_verb(Verb::inspect, "inspect", "Show a matrix's size, symmetry, structure and norm",
             "Example:\n  spillway inspect heat.mtx --json");
    add_json();
    add_verb(Verb::generate, "generate", "Write a matrix as a Matrix Market file",
             "Example:\n  spillway generate jump7:64 --out jump.mtx.gz");
    add("--out", "FILE", "Compressed if its name asks for that", [this](const auto& text) {
      request_.out = file_name(text);
    })->required();
  }

  std::variant<Request, std::string> parse(int count, char** arguments) {
    try {
      app_.parse(count, arguments);
    } catch (const CLI::Success& wanted) {
      std::ostringstream text;
      app_.exit(wanted, text, text);
      return text.str();
    } catch (const CLI::ParseError& error) {
      require_verb(count > 1 ? arguments[1] : "");
      std::string cause = error.what();
      if (cause.starts_with("The ")) cause.front() = 't';
      throw BadInput(fmt::format("{}; see `spillway {} --help`.", cause,
                                 app_.get_subcommands().front()->get_name()));
    }
    require_verb("");
    const auto& device = request_.options.device;
    const int gpu = device && device->number() ? *device->number() : Context().gpu();
    request_.options.context = Context(ContextOptions{.gpu = gpu, .threads = threads_});
    return request_;
  }

 private:
  void require_verb(std::string_view first_word) const {
    if (!app_.get_subcommands().empty()) return;
    throw BadInput(fmt::format(
        "{}; use {}, or see `spillway --help`.",
        first_word.empty() ? "a verb is needed" : fmt::format("\"{}\" is not a verb", first_word),
        fmt::join(verb_names_, ", ")));
  }

  void add_verb(Verb verb, const char* name, const char* summary, const char* examples) {
    verb_names_.emplace_back(name);
    verb_ = app_.add_subcommand(name, summary);
    verb_->callback([this, verb] { request_.verb = verb; });
    verb_->footer(fmt::format("{}\n\nThe gallery, as NAME:N or NAME:NXxNYxNZ:\n  {}", examples,
                              fmt::join(gallery::families(), " ")));
    add("SYSTEM", "", "A Matrix Market file, plain or compressed, or a gallery name",
        [this](const auto& text) { request_.system = file_name(text); })
        ->required();
    add("--threads", "N", "CPU threads (default 0: every core)",
        [this](const auto& text) { threads_ = static_cast<int>(whole_number(text, 0, 4096)); });
  }

  void add_solve_options() {
    Options& options = request_.options;
    add("--rhs", "FILE|ones|random", "The right-hand side b (default ones; a ramp for neumann7)",
        [this](const auto& text) { request_.rhs = file_name(text); });
    add("--guess", "FILE", "The x to start from (default zeros)",
        [this](const auto& text) { request_.guess = file_name(text); });
    add("--out", "FILE", "Where to write x if the solve succeeds",
        [this](const auto& text) { request_.out = file_name(text); });
    add("--tol", "T", "The goal for |b - Ax|/|b| (default 1e-8; 1e-5 in float)",
        [&](const auto& text) { options.tolerance = tolerance(text); });
    add("--atol", "T", "An |b - Ax| that is enough whatever |b| is (default 0)",
        [&](const auto& text) { options.absolute_tolerance = tolerance(text); });
    add("--max-iterations", "N", "By default 10 times the rows, and at least 1000",
        [&](const auto& text) { options.max_iterations = whole_number(text, 0, Index{1} << 62); });
    add("--precision", "double|float", "The scalar type, real or complex (default double)",
        [this](const auto& text) {
          request_.single_precision = position_in({"double", "float"}, text) == 1;
        });
    add_choice("--method", "A Krylov method, or sparse factors (default auto)", options.method,
               std::vector{Method::automatic, Method::cg, Method::bicgstab, Method::gmres,
                           Method::minres, Method::direct, Method::tridiagonal});
    add_choice("--preconditioner", "The preconditioner (default auto)", options.preconditioner,
               std::vector{Preconditioner::automatic, Preconditioner::none, Preconditioner::jacobi,
                           Preconditioner::multigrid, Preconditioner::amg, Preconditioner::ilu});
    add("--node-unknowns", "N", "For amg: the unknowns at each node (default: found)",
        [&](const auto& text) {
          options.nodes.unknowns = static_cast<int>(whole_number(text, 1, 8));
        });
    add("--coordinates", "FILE", "For amg on elasticity: a row of coordinates for each node",
        [this](const auto& text) { request_.coordinates = file_name(text); });
    add("--near-null-vectors", "FILE", "For amg: columns that A maps to almost nothing",
        [this](const auto& text) { request_.near_null_vectors = file_name(text); });
    add("--restart", "N", "Iterations between restarts of GMRES (default 30)",
        [&](const auto& text) { options.restart = static_cast<int>(whole_number(text, 1, 1000)); });
    add("--device", "auto|cpu|gpu[:N]", "Where to solve (default SPILLWAY_DEVICE, or auto)",
        [&](const auto& text) { options.device = Device(text); });
    add("--gpu-memory", "SIZE", "GPU budget (default SPILLWAY_GPU_MEMORY, or what is free)",
        [&](const auto& text) { options.gpu_memory = MemorySize(text); });
    add("--host-memory", "SIZE", "Host budget (default what is free)",
        [&](const auto& text) { options.host_memory = MemorySize(text); });
    add_json();
  }

  // The flag is acted on before parsing, so that usage errors come as JSON too.
  void add_json() {
    const auto refuse_value = [](const std::string& value) {
      return value == "true" ? "" : "it takes no value";
    };
    verb_->add_flag("--json")->description("Print one JSON object")->check(refuse_value);
  }

  template <class Target, class Value>
  void add_choice(const char* flag, const char* help, Target& target, std::vector<Value> values) {
    std::vector<std::string_view> names(values.size());
    std::ranges::transform(values, names.begin(), [](Value value) { return name(value); });
    add(flag, fmt::format("{}", fmt::join(names, "|")), help,
        [&target, names, values](const auto& text) { target = values[position_in(names, text)]; });
  }

  CLI::Option* add(const char* flag, const std::string& value_name, const char* help,
                   const std::function<void(const std::string&)>& take) {
    const auto take_or_blame_flag = [=](const std::string& text) {
      try {
        take(text);
      } catch (const BadInput& error) {
        throw BadInput(fmt::format("{}: {}", flag, error.what()));
      }
    };
    return verb_->add_option_function<std::string>(flag, take_or_blame_flag, help)
        ->type_name(value_name)
        ->multi_option_policy(*flag == '-' ? CLI::MultiOptionPolicy::TakeLast
                                           : CLI::MultiOptionPolicy::Throw);
  }

  CLI::App app_{"Spillway solves sparse linear systems on the GPU or the CPU.", "spillway"};
  CLI::App* verb_ = nullptr;  // the one being described
  std::vector<std::string_view> verb_names_;
  Request request_;
  int threads_ = 0;
};

}  // namespace

std::variant<Request, std::string> parse_arguments(int count, char** arguments) {
  return Parser().parse(count, arguments);
}

}  // namespace spillway::cli
