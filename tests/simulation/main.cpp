// Runs the commit path's scheduler in one simulated world after another, each made from a seed.
#include <limits>
#include <map>
#include <span>
#include <string_view>

#include <fmt/core.h>

#include "base/text.hpp"
#include "tests/simulation/world.hpp"

namespace hotrow::simulation {
namespace {

constexpr auto usage =
    "Usage: hotrow_simulation [--seed FIRST] [--requests N] [--seconds S]\n"
    "Runs seeds from FIRST (1) until either limit is reached. With neither, it runs just that seed.\n";

using Options = std::map<std::string_view, std::optional<std::uint64_t>>;

std::optional<Options> read_options(std::span<char*> arguments) {
  Options options{{"--seed", 1}, {"--requests", {}}, {"--seconds", {}}};
  for (; !arguments.empty(); arguments = arguments.subspan(2)) {
    const auto number = arguments.size() > 1 ? parse_integer<std::uint64_t>(arguments[1]) : std::nullopt;
    if (!number || !options.contains(arguments[0])) return std::nullopt;
    options[arguments[0]] = number;
  }
  return options;
}

// Returns how many requests the seed had. Now and then it is run twice, to see that it replays exactly.
std::size_t run_seed(std::uint64_t seed) {
  World world(seed);
  try {
    world.run();
    if (seed % 16 != 1) return world.orders();
    World again(seed);
    again.run();
    if (again.fingerprint() != world.fingerprint()) throw Violation("a second run gave other answers");
    return world.orders();
  } catch (const Violation& violation) {
    throw Violation(fmt::format("{}\n{}\nTo replay it: scripts/simulate --seed {}", violation.what(),
                                world.scenario().describe(), seed));
  }
}

void run_seeds(const Options& options) {
  const auto& most_requests = options.at("--requests");
  const auto& seconds = options.at("--seconds");
  const Deadline end = seconds ? Clock::now() + std::chrono::seconds(*seconds) : Deadline::max();
  const std::uint64_t first = options.at("--seed").value();
  std::uint64_t seed = first;
  std::uint64_t requests = run_seed(seed);
  while ((most_requests || seconds) && Clock::now() < end &&
         requests < most_requests.value_or(std::numeric_limits<std::uint64_t>::max()))
    requests += run_seed(++seed);
  fmt::print("Seeds {} to {}: {} requests, and no violation.\n", first, seed, requests);
}

}  // namespace
}  // namespace hotrow::simulation

int main(int count, char** arguments) try {
  const auto options = hotrow::simulation::read_options(std::span(arguments, count).subspan(1));
  if (!options) {
    fmt::print(stderr, hotrow::simulation::usage);
    return 2;
  }
  hotrow::simulation::run_seeds(*options);
  return 0;
} catch (const hotrow::simulation::Violation& violation) {
  fmt::print(stderr, "{}\n", violation.what());
  return 1;
}
