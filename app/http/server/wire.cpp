#include "app/http/server/wire.hpp"

#include <chrono>

#include <cctz/time_zone.h>
#include <fmt/format.h>

#include "base/limits.hpp"

namespace hotrow::http {
namespace {

// Room for a URL with as many uuids as one read may name.
constexpr std::size_t head_bytes = 256U << 10;

Error unreadable(const beast::error_code& status) {
  if (status == beast::http::error::body_limit) {
    return Error(Code::too_large, fmt::format("the body is larger than {} MiB", limits::body_bytes >> 20));
  }
  if (status == beast::http::error::header_limit) {
    return Error(Code::too_large,
                 fmt::format("the URL and headers are larger than {} KiB", head_bytes >> 10));
  }
  return Error(Code::invalid_request, fmt::format("the request is not HTTP/1.1: {}", status.message()));
}

}  // namespace

RequestParser::RequestParser() {
  eager(true);
  header_limit(head_bytes);
  body_limit(limits::body_bytes);
}

std::optional<Error> RequestParser::consume(beast::flat_buffer& input) {
  Status status;
  while (!status && !is_done() && input.size() > 0) input.consume(put(input.data(), status));
  if (!status) return std::nullopt;
  if (status != beast::http::error::need_more) return unreadable(status);
  // Beast sets no limit on a chunk's header or on trailers.
  if (input.size() > head_bytes) return unreadable(beast::http::error::header_limit);
  return std::nullopt;
}

void RequestParser::on_request_impl(beast::http::verb, Text method, Text target, int, Status&) {
  request_.method = method;
  request_.target = target;
}

void RequestParser::on_field_impl(beast::http::field name, Text, Text value, Status& status) {
  if (is_header_done()) return;  // a trailer
  switch (name) {
    using enum beast::http::field;
    case host: request_.host = value; break;
    case origin: request_.origin = value; break;
    case authorization: request_.authorization = value; break;
    case expect: expects_continue_ = beast::iequals(value, "100-continue"); break;
    case transfer_encoding:
      // Beast would take the body of any other for the next request.
      if (!beast::iequals(value, "chunked")) status = beast::http::error::bad_transfer_encoding;
      break;
    default: break;
  }
}

std::size_t RequestParser::on_body_impl(Text bytes, Status&) {
  request_.body.append(bytes.data(), bytes.size());
  return bytes.size();
}

std::size_t RequestParser::on_chunk_body_impl(std::uint64_t, Text bytes, Status& status) {
  return on_body_impl(bytes, status);
}

std::string serialize(const Request& request, const Response& response, std::string_view date,
                      bool keep_alive) {
  constexpr std::size_t usual_head = 200;
  std::string out;
  out.reserve(usual_head + response.body.size());
  const auto header = [&](std::string_view name, std::string_view value) {
    out.append("\r\n").append(name).append(": ").append(value);
  };
  out.append("HTTP/1.1 ").append(fmt::format_int(response.status).c_str()).append(" ");
  out += reason_phrase(response.status);
  header("Date", date);
  header("Content-Type", response.content_type);
  header("Content-Length", fmt::format_int(response.body.size()).c_str());
  header("Connection", keep_alive ? "keep-alive" : "close");  // HTTP/1.0 callers need to hear either
  for (const auto& [name, value] : response.headers) header(name, value);
  out += "\r\n\r\n";
  if (request.method != "HEAD") out += response.body;
  return out;
}

std::string http_date() {
  return cctz::format("%a, %d %b %Y %H:%M:%S GMT", std::chrono::system_clock::now(), cctz::utc_time_zone());
}

}  // namespace hotrow::http
