#pragma once

#include <string>

#include "base/context.hpp"
#include "client/features.hpp"

namespace hotrow {

// Every two seconds, has each source bound again if one of its tables has been altered.
class CatalogWatcher {
 public:
  // The features must have started, and must close after it.
  CatalogWatcher(Context context, const Features& features);

  // From any thread.
  Call<void> close() { return ticker_.close(); }

 private:
  Call<void> rebind_all();
  Call<void> rebind(SourceFeature& feature, const std::string& name) const;

  const Context context_;
  const Features& features_;
  Ticker ticker_;
};

}  // namespace hotrow
