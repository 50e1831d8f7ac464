#pragma once

#include <atomic>
#include <list>
#include <mutex>
#include <optional>
#include <utility>

#include "hotrow/result.hpp"

namespace hotrow {

// The latest version of something that is replaced now and then, such as a binding when its table is altered.
// Any thread may use it. Earlier versions live as long as it does, so a reference never dangles. Take one for
// each piece of work, such as a transaction, and keep none.
template <class T>
class Current {
 public:
  explicit Current(T first) { replace(std::move(first)); }

  const T& operator*() const { return *latest_; }
  const T* operator->() const { return latest_; }

  // The latest version, for work that writes. Throws Exception while it is invalid.
  const T& valid() const {
    const std::lock_guard lock(mutex_);
    if (invalid_) throw Exception(*invalid_);
    return *latest_;
  }

  // Makes `next` the latest version, which is valid.
  void replace(T next) {
    const std::lock_guard lock(mutex_);
    latest_ = &versions_.emplace_back(std::move(next));
    invalid_.reset();
  }

  // Says why the latest version is wrong and there is no other. None makes it valid again.
  void set_invalid(std::optional<Error> reason) {
    const std::lock_guard lock(mutex_);
    invalid_ = std::move(reason);
  }

 private:
  mutable std::mutex mutex_;
  std::list<T> versions_;
  std::atomic<const T*> latest_ = nullptr;
  std::optional<Error> invalid_;
};

}  // namespace hotrow
