#include "net/http_client.hpp"

#include <csignal>
#include <map>
#include <mutex>
#include <stop_token>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include <curl/curl.h>
#include <pthread.h>

#include "net/http_transfer.hpp"

namespace hotrow::net {
namespace {

// libcurl wakes sooner for its own timers, and so does each new request and cancellation.
constexpr int longest_poll_ms = 60'000;

// OpenSSL may write to a closed socket. The signal then stays pending on this thread, and goes with it.
void block_sigpipe() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
}

CURLM* new_multi_handle() {
  static const CURLcode initialized = curl_global_init(CURL_GLOBAL_DEFAULT);
  CURLM* const multi = initialized == CURLE_OK ? curl_multi_init() : nullptr;
  if (!multi) throw Exception(Code::unavailable, "libcurl cannot start");
  return multi;
}

}  // namespace

// Runs a client's transfers side by side on one thread, and gives each result to the loop. Its public
// methods are for any other thread.
class HttpClient::Worker {
 public:
  explicit Worker(Loop& loop) : loop_(loop), thread_([this](const std::stop_token& stop) { run(stop); }) {}

  void add(HttpRequest request, Deadline deadline, Promise<HttpResponse> promise, std::stop_token cancel) {
    auto pending = std::make_unique<Pending>(std::move(request), deadline, std::move(promise),
                                             std::move(cancel), multi_.get());
    const std::lock_guard lock(mutex_);
    added_.push_back(std::move(pending));
    curl_multi_wakeup(multi_.get());
  }

 private:
  struct Wake {
    void operator()() const { curl_multi_wakeup(multi); }

    CURLM* multi;
  };

  struct Pending {
    Pending(HttpRequest request, Deadline deadline, Promise<HttpResponse> result, std::stop_token token,
            CURLM* multi)
        : transfer(std::move(request), deadline),
          promise(std::move(result)),
          cancel(std::move(token)),
          on_cancel(cancel, Wake{multi}) {}

    HttpTransfer transfer;
    Promise<HttpResponse> promise;
    std::stop_token cancel;
    std::stop_callback<Wake> on_cancel;
  };

  void run(const std::stop_token& stop) {
    block_sigpipe();
    const std::stop_callback on_stop(stop, Wake{multi_.get()});
    while (!stop.stop_requested()) {
      start_added();
      end_cancelled();
      int unfinished = 0;
      curl_multi_perform(multi_.get(), &unfinished);
      end_finished();
      curl_multi_poll(multi_.get(), nullptr, 0, longest_poll_ms, nullptr);
    }
    start_added();
    while (!running_.empty()) end(running_.begin()->first, Error(Code::cancelled, "cancelled"));
  }

  void start_added() {
    std::unique_lock lock(mutex_);
    auto added = std::exchange(added_, {});
    lock.unlock();
    for (auto& pending : added) {
      CURL* const handle = pending->transfer.handle();
      const HttpTransfer& transfer = running_.emplace(handle, std::move(pending)).first->second->transfer;
      if (curl_multi_add_handle(multi_.get(), handle) != CURLM_OK) {
        end(handle, transfer.failure("libcurl did not take the request"));
      }
    }
  }

  void end_cancelled() {
    std::vector<CURL*> cancelled;
    for (const auto& [handle, pending] : running_) {
      if (pending->cancel.stop_requested()) cancelled.push_back(handle);
    }
    for (CURL* const handle : cancelled) end(handle, Error(Code::cancelled, "cancelled"));
  }

  void end_finished() {
    int left = 0;
    while (const CURLMsg* const message = curl_multi_info_read(multi_.get(), &left)) {
      if (message->msg != CURLMSG_DONE) continue;
      CURL* const handle = message->easy_handle;
      end(handle, running_.at(handle)->transfer.take_result(message->data.result));
    }
  }

  // Hangs up before the caller hears the result.
  void end(CURL* handle, Result<HttpResponse> result) {
    curl_multi_remove_handle(multi_.get(), handle);
    Promise<HttpResponse> promise = std::move(running_.at(handle)->promise);
    running_.erase(handle);
    loop_.post([promise = std::move(promise), result = std::move(result)]() mutable {
      promise.settle(std::move(result));
    });
  }

  Loop& loop_;
  std::unique_ptr<CURLM, decltype(&curl_multi_cleanup)> multi_{new_multi_handle(), curl_multi_cleanup};
  std::mutex mutex_;
  std::vector<std::unique_ptr<Pending>> added_;        // under mutex_
  std::map<CURL*, std::unique_ptr<Pending>> running_;  // for thread_ only
  std::jthread thread_;                                // last, so that it ends before what it uses
};

HttpClient::HttpClient(Loop& loop) : loop_(loop) {}

HttpClient::~HttpClient() = default;

Call<HttpResponse> HttpClient::send(HttpRequest request, Deadline deadline) {
  loop_.assert_current();
  const Promise<HttpResponse> promise;
  std::stop_source cancel;
  promise.on_cancel([cancel]() mutable { cancel.request_stop(); });
  try {
    if (!worker_) worker_ = std::make_unique<Worker>(loop_);
    worker_->add(std::move(request), deadline, promise, cancel.get_token());
  } catch (const Exception& exception) {
    return exception.error();
  } catch (const std::system_error& error) {
    return Error(Code::unavailable, "cannot start a thread for HTTP requests: " + error.code().message());
  }
  return promise.call();
}

}  // namespace hotrow::net
