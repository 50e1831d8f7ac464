#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <typeinfo>
#include <vector>

#include "base/assert.hpp"
#include "feature/source_feature.hpp"

namespace hotrow {

// Every feature, for one config. The constructor is the list of them.
class Features {
 public:
  // It does no I/O. `config` must outlive it.
  explicit Features(const Config& config);
  ~Features();

  // Both are in the order of the list.
  std::span<const std::unique_ptr<Feature>> all() const { return all_; }
  std::span<SourceFeature* const> with_sources() const { return with_sources_; }

  // The list must have a T.
  template <class T>
  T& get() const {
    const auto found = std::ranges::find_if(all_, [](const std::unique_ptr<Feature>& entry) {
      const Feature& feature = *entry;
      return typeid(feature) == typeid(T);
    });
    HOTROW_ASSERT(found != all_.end());
    return static_cast<T&>(**found);
  }

  // The tables of all of them.
  sql::Schema schema() const;
  // Closes one at a time, and blocks.
  void close();

 private:
  // Features that close in the same stage do so in the reverse order of the list.
  enum class Closes { first, second, last };

  template <class T, class... Arguments>
  T& add(Closes stage, Arguments&... arguments);

  std::vector<std::unique_ptr<Feature>> all_;
  std::vector<SourceFeature*> with_sources_;
  std::vector<std::pair<Closes, Feature*>> closing_order_;
};

}  // namespace hotrow
