#include <cstdio>
#include <exception>
#include <string>
#include <vector>

#include <CLI/CLI.hpp>
#include <fmt/core.h>
#include <sys/resource.h>

#include "bench/benchmark.hpp"

namespace {

// A thousand connections pass the usual soft limit. The service inherits the raised one.
void allow_all_files() {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
}

}  // namespace

int main(int count, char** arguments) try {
  using hotrow::bench::Benchmark;
  hotrow::bench::Options options;
  double seconds = options.time.count();
  std::vector<std::string> names;
  for (const auto& [name, run] : Benchmark::all()) names.push_back(name);

  CLI::App app("Measures hotrow beside hand-written SQL and plain Redis.", "scripts/bench");
  app.option_defaults()->always_capture_default();
  app.add_option("names", names, "The benchmarks to run")->check(CLI::IsMember(Benchmark::all()));
  app.add_option("--seconds", seconds, "The length of each measurement")->check(CLI::Range(0.1, 600.0));
  app.add_option("--rounds", options.rounds, "How often each side of a comparison is measured")
      ->check(CLI::Range(1, 1000));
  app.add_option("--requests", options.requests,
                 "Requests for memory, rows for flush, users for rooms, orders (to 200,000) for kafka, a "
                 "tenth of stored, and fifty times the due tasks")
      ->check(CLI::Range(1, 1'000'000'000));
  CLI11_PARSE(app, count, arguments);
  options.time = hotrow::bench::Seconds(seconds);

  allow_all_files();
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  for (const auto& name : names) Benchmark::all().at(name)(options);
  return 0;
} catch (const std::exception& error) {
  fmt::print(stderr, "The benchmark failed: {}\n", error.what());
  return 1;
}
