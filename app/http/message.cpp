#include "app/http/message.hpp"

#include <algorithm>

namespace hotrow::http {
namespace {

int status_of(Code code) {
  switch (code) {
    case Code::invalid_request: return 400;
    case Code::unauthorized: return 401;
    case Code::forbidden:
    case Code::not_admitted: return 403;
    case Code::not_found:
    case Code::unknown_key: return 404;
    case Code::sold_out:
    case Code::limit_reached:
    case Code::not_open:
    case Code::closed:
    case Code::wrong_state:
    case Code::busy:
    case Code::not_held:
    case Code::fenced: return 409;
    case Code::gone: return 410;
    case Code::too_large: return 413;
    case Code::id_reused:
    case Code::rejected: return 422;
    case Code::none:
    case Code::invalid_config: break;
    case Code::unavailable:
    case Code::overloaded:
    case Code::cancelled: return 503;
    case Code::outcome_unknown: return 504;
  }
  return 500;
}

}  // namespace

std::string_view Request::query() const {
  return std::string_view(target).substr(std::min(path().size() + 1, target.size()));
}

void Request::cancel() {
  is_cancelled = true;
  if (canceller) std::exchange(canceller, nullptr)();
}

Response ok(const json::Value& body) {
  constexpr std::size_t usual_size = 256;
  Response response;
  response.body.reserve(usual_size);
  json::append(response.body, body);
  response.body += '\n';
  return response;
}

Response problem(const Error& error) {
  // Only a shutdown cancels a call whose caller is still there to read this.
  if (error.code == Code::cancelled) return problem(Error(Code::unavailable, "hotrow is shutting down"));
  return problem(error, status_of(error.code));
}

Response problem(const Error& error, int status, const json::Object& more) {
  json::Object members = json::from(error);
  members.insert(more.begin(), more.end());
  members["status"] = status;
  members["title"] = reason_phrase(status);
  members["type"] = "about:blank";
  Response response = ok(std::move(members));
  response.status = status;
  response.code = error.code;
  response.content_type = "application/problem+json";
  if (status == 401) response.headers.emplace_back("WWW-Authenticate", "Bearer");
  if (status == 503) response.headers.emplace_back("Retry-After", "1");
  return response;
}

Error body_too_large(std::size_t limit_bytes) {
  return {Code::too_large, "the body is larger than " + std::to_string(limit_bytes >> 20) + " MiB"};
}

std::string_view reason_phrase(int status) {
  switch (status) {
    case 200: return "OK";
    case 400: return "Bad Request";
    case 401: return "Unauthorized";
    case 403: return "Forbidden";
    case 404: return "Not Found";
    case 405: return "Method Not Allowed";
    case 409: return "Conflict";
    case 410: return "Gone";
    case 413: return "Content Too Large";
    case 422: return "Unprocessable Content";
    case 503: return "Service Unavailable";
    case 504: return "Gateway Timeout";
    default: return "Internal Server Error";
  }
}

}  // namespace hotrow::http
