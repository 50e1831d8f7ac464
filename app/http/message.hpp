#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/json.hpp"

namespace hotrow::http {

// As much of a request as hotrow reads. It lives until its answer has been sent.
struct Request {
  // The parts of the target before and after the "?". Neither is percent-decoded.
  std::string_view path() const { return std::string_view(target).substr(0, target.find('?')); }
  std::string_view query() const;

  std::string method;
  std::string target;
  std::string host;
  std::string origin;
  std::string authorization;
  std::string body;
  std::string name;  // what stands for the {name} in its route's path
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
};

// A 200 with this body.
Response ok(const json::Value& body);

// An RFC 9457 problem, with the status that belongs to the error's code unless another is given.
Response problem(const Error& error);
Response problem(const Error& error, int status);

// The standard text of a status, such as "Not Found".
std::string_view reason_phrase(int status);

}  // namespace hotrow::http
