#pragma once

#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "lock/acquirer.hpp"

namespace hotrow::lock {

// Acquires all the names of a multi-lock or none. It waits in each name's own queue, in the order of the
// names, so two multi-locks cannot wait for each other.
//
// Until it has them all, its grants are provisional: they last only as long as a waiter's place does, and it
// keeps them alive. So a process that dies halfway blocks nobody for a whole lease.
class MultiAcquirer {
 public:
  MultiAcquirer(Context context, Scope& scope, Store& store, Acquirer& acquirer)
      : context_(context), scope_(scope), store_(store), acquirer_(acquirer) {}

  // From any thread. A repeated name counts once. It fails as Acquirer::acquire() does.
  Call<Grant> acquire(std::vector<std::string> names, Request request);

 private:
  // An acquire that is under way.
  struct Progress {
    std::vector<std::string> names;  // sorted
    Request request;
    Deadline until;
    Promise<Grant> promise;
    std::stop_source cancel;
    Handles taken;  // of the first names
  };

  Call<void> run(std::shared_ptr<Progress> progress);
  Call<Grant> attempt(Progress& progress);
  Call<void> take_each(Progress& progress);
  Call<void> keep_alive(const Progress& progress);

  Context context_;
  Scope& scope_;
  Store& store_;
  Acquirer& acquirer_;
};

}  // namespace hotrow::lock
