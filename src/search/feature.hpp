#pragma once

#include "base/setting.hpp"
#include "feature/feature.hpp"
#include "hotrow/check.hpp"
#include "search/embedded.hpp"

namespace hotrow::search {

// Both block, and throw BadSetting for an index whose documents an update would damage.

// `setting` is a counter's `search`. Other trouble is only a warning, since counts wait for the index.
Finding check(const Setting& setting, const CounterConfig::Search& config, Duration timeout);
// For start-up, so it does not wait long. An index that does not answer is asked again before each update.
void require_harmless(const Config& config);

// The search indexes of a config. Each counter runs its own Copier, so there is nothing to start.
class Feature final : public hotrow::Feature {
 public:
  using hotrow::Feature::Feature;

  sql::Schema schema() const override {
    return {.files = sql::migration_files(embedded::names, embedded::all),
            .name_columns = {{"counters", "search_backlog", "counter"}}};
  }

  void validate() const override { require_harmless(config()); }

  void check(Findings& findings) const override {
    for (const auto& entry : config().counters) {
      const auto& index = entry.second.search;
      if (!index) continue;
      const Setting setting = Setting("counters") / entry.first / "search";
      findings.run([&] { findings.add(search::check(setting, *index, config().server.deadline)); });
    }
  }
};

}  // namespace hotrow::search
