#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <string>

namespace hotrow::bench {

using Seconds = std::chrono::duration<double>;

struct Options {
  Seconds time{2};                    // of each measurement
  int rounds = 5;                     // of each comparison
  std::int64_t requests = 1'000'000;  // over which memory is watched, and the rows of the larger flush
};

// A benchmark is one file that ends with `const Benchmark stock("stock", run_stock);`.
// It prints what it measures, and throws if a request fails or the tables disagree with the answers.
class Benchmark {
 public:
  using Run = void (*)(const Options&);

  Benchmark(const char* name, Run run) { all().emplace(name, run); }

  static std::map<std::string, Run>& all() {
    static std::map<std::string, Run> benchmarks;
    return benchmarks;
  }
};

}  // namespace hotrow::bench
