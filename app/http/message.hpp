#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/json.hpp"
#include "hotrow/call.hpp"
#include "hotrow/config.hpp"
#include "hotrow/trace.hpp"

namespace hotrow::http {

// Of the URL and the headers. It leaves room for a URL with as many uuids as one read may name.
inline constexpr std::size_t head_bytes = 256U << 10;

// As much of a request as hotrow reads. It lives until its answer has been sent.
struct Request {
  // The parts of the target before and after the "?". Neither is percent-decoded.
  std::string_view path() const { return std::string_view(target).substr(0, target.find('?')); }
  std::string_view query() const;
  // Ends the request's wait, if its route is one that waits: now, or as soon as it begins.
  void cancel();

  std::string method;
  std::string target;
  std::string host;
  std::string origin;
  std::string authorization;
  std::string traceparent;
  std::string body;
  std::optional<std::chrono::seconds> preferred_wait;  // from `Prefer: wait=N`
  bool is_http_1_0 = false;

  // The router sets the rest.
  std::string name;  // what stands for the {name} in its route's path
  Role role = Role::read;
  std::shared_ptr<Trace> trace;
  std::function<void()> canceller;
  bool is_cancelled = false;
};

// A body that is sent while it is being made. For the loop.
class AnswerStream {
 public:
  struct Piece {
    std::string text;
    std::vector<std::function<void()>> on_undelivered;  // as in a Response
    bool is_last = false;
  };

  virtual ~AnswerStream() = default;

  // Gives all that is ready, once anything is. It never fails, and must be called until it gives the last.
  virtual Call<Piece> next() = 0;
  // Ends the waits that the rest of the body depends on.
  virtual void cancel() = 0;
};

// A route's answer, before it is written as HTTP.
struct Response {
  int status = 200;
  std::optional<Code> code;  // of a problem
  std::string_view content_type = "application/json";
  std::vector<std::pair<std::string_view, std::string>> headers;  // never a user's text
  std::string body;
  // Runs on the loop if the caller is known not to have got this answer: the place to give back a lock.
  std::function<void()> on_undelivered;
  std::shared_ptr<AnswerStream> stream;  // in place of `body`
};

// A 200 with this body.
Response ok(const json::Value& body);

// An RFC 9457 problem, with the status that belongs to the error's code unless another is given.
Response problem(const Error& error);
Response problem(const Error& error, int status, const json::Object& more = {});

Error body_too_large(std::size_t limit_bytes);

// The standard text of a status, such as "Not Found".
std::string_view reason_phrase(int status);

}  // namespace hotrow::http
