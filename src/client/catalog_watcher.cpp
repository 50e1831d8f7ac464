#include "client/catalog_watcher.hpp"

#include <vector>

#include "sql/database.hpp"

namespace hotrow {

CatalogWatcher::CatalogWatcher(Context context, const Features& features)
    : context_(context),
      features_(features),
      ticker_(context.loop, std::chrono::seconds(2), [this] { return rebind_all(); }) {}

// One at a time, so that it takes no more than one connection from the requests.
Call<void> CatalogWatcher::rebind_all() {
  for (SourceFeature* feature : features_.with_sources()) {
    if (!features_.has_started(*feature)) continue;
    const std::vector<std::string> names = feature->names();
    for (const std::string& name : names) {
      if (ticker_.is_closing()) co_return done;
      const Result<void> outcome = co_await rebind(*feature, name);
      context_.background.report({feature->source_name(name), "validation"}, outcome);
    }
  }
  co_return done;
}

Call<void> CatalogWatcher::rebind(SourceFeature& feature, const std::string& name) const {
  return context_.database->run(context_.deadline(), [this, &feature, name](sql::Connection& connection) {
    return feature.rebind({connection, context_.database->codec()}, name);
  });
}

}  // namespace hotrow
