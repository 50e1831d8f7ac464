#pragma once

#include "event/embedded.hpp"
#include "feature/feature.hpp"

namespace hotrow::event {

// The tables that sources share: hotrow_source, the outbox and the readers' cursors. Each source runs its own
// Feed, so there is nothing to start.
class Feature final : public hotrow::Feature {
 public:
  using hotrow::Feature::Feature;

  sql::Schema schema() const override {
    return {.files = sql::migration_files(embedded::names, embedded::all),
            .name_columns = {{.table = "event", .column = "source"},
                             {.table = "relay", .column = "source"},
                             {.table = "cursor", .column = "source"}},
            .application_tables = {"cursor"}};
  }
};

}  // namespace hotrow::event
