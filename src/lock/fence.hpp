#pragma once

#include <memory>
#include <string>
#include <vector>

#include "hotrow/transaction.hpp"
#include "lock/service.hpp"

namespace hotrow::lock {

// Lock, BEGIN, raise each name's token in SQL, body, COMMIT, unlock. The body runs as long work of the
// database, and the call is `unavailable` if it gets no connection within one deadline of the grant.
// Cancelling it ends only the wait for the lock. From any thread.
Call<void> with_lock(const std::shared_ptr<Service>& locks, Context context, std::vector<std::string> names,
                     LockOptions options, detail::AnyBody body);

}  // namespace hotrow::lock
