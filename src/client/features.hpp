#pragma once

#include <algorithm>
#include <initializer_list>
#include <map>
#include <memory>
#include <mutex>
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

  // Those that can start while these stores are missing.
  std::vector<Feature*> usable_without(Stores missing) const;
  // Those that have started. They are set once, before another thread can ask.
  std::span<Feature* const> started() const { return started_; }
  void set_started(std::vector<Feature*> features) { started_ = std::move(features); }
  bool has_started(const Feature& feature) const { return std::ranges::count(started_, &feature) > 0; }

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
  // Both block, and may run side by side. Each feature is closed once. The first closes one at a time.
  void close_all_but(std::initializer_list<const Feature*> kept);
  void close_one(Feature& feature);

 private:
  // Features that close in the same stage do so in the reverse order of the list.
  enum class Closes { first, second, last };

  template <class T, class... Arguments>
  T& add(Closes stage, Arguments&... arguments);

  std::vector<std::unique_ptr<Feature>> all_;
  std::vector<SourceFeature*> with_sources_;
  std::vector<std::pair<Closes, Feature*>> closing_order_;
  std::vector<Feature*> started_;
  std::map<const Feature*, std::once_flag> closed_;
};

}  // namespace hotrow
