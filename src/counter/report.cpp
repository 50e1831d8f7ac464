#include "counter/report.hpp"

#include "base/log.hpp"

namespace hotrow::counter {

void report(const std::string& counter, std::span<const Plan::Drop> drops, const DeferredCounts& deferred) {
  std::map<std::pair<std::string_view, std::string_view>, std::vector<std::pair<std::string_view, Sum>>>
      lines;
  for (const Plan::Drop& drop : drops) lines[{"dropped", drop.reason}].emplace_back(drop.key, drop.amount);
  for (const auto& [key, count] : deferred) lines[{"deferred", count.reason}].emplace_back(key, count.amount);
  for (const auto& [what, counts] : lines) {
    const auto& [key, amount] = counts.front();
    log::warn("counter {}: {} {} for key {}{}: {}", counter, what.first, amount, key,
              counts.size() > 1 ? fmt::format(", and the counts of {} more keys", counts.size() - 1) : "",
              what.second);
  }
}

}  // namespace hotrow::counter
