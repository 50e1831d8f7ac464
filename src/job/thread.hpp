#pragma once

#include <functional>

#include "base/loop.hpp"

namespace hotrow::job {

// Runs `work` on a thread of its own, and settles on the loop. What it throws becomes the Error.
Call<void> in_thread(Loop& loop, std::function<void()> work);
// Whether the caller runs on such a thread of this loop's.
bool is_in_thread(const Loop& loop);

}  // namespace hotrow::job
