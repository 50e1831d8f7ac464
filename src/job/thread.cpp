#include "job/thread.hpp"

#include <thread>

namespace hotrow::job {
namespace {

thread_local const Loop* working_for = nullptr;

Result<void> result_of(const std::function<void()>& work) try {
  work();
  return done;
} catch (const std::exception& exception) {
  return Error(Code::rejected, exception.what());
} catch (...) {
  return Error(Code::rejected, "the handler threw something that is not a std::exception");
}

}  // namespace

Call<void> in_thread(Loop& loop, std::function<void()> work) {
  const Promise<void> ended;
  const std::jthread thread([&] {
    working_for = &loop;
    loop.post([ended, result = result_of(work)] { ended.settle(result); });
  });
  co_return co_await ended.call();
}

bool is_in_thread(const Loop& loop) { return working_for == &loop; }

}  // namespace hotrow::job
