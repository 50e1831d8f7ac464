// How soon service resumes once Sentinel or Cluster has replaced a primary.
#include <fmt/core.h>

#include "bench/report.hpp"
#include "bench/shop.hpp"

namespace hotrow::bench {
namespace {

void run_failover(const Options&) {
  for (const char* deployment : {"Sentinel", "Cluster"}) {
    for (const char* harm : {"kill", "freeze"}) {
      print_heading(fmt::format("Failover under {}: {} the primary", deployment, harm));
      Child probe({HOTROW_FAILOVER_PROBE, program(), deployment, harm});
      print_figure(std::stod(probe.read_after("announced ")), "s until another is announced");
      print_figure(std::stod(probe.read_after("resumed ")), "s from then until an add succeeds", at_most(2));
    }
  }
}

const Benchmark failover_benchmark("failover", run_failover);

}  // namespace
}  // namespace hotrow::bench
