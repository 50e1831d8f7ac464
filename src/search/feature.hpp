#pragma once

#include "feature/feature.hpp"
#include "search/check.hpp"
#include "search/embedded.hpp"

namespace hotrow::search {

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
