#include "app/http/server/wire.hpp"

#include <algorithm>
#include <cctype>
#include <chrono>

#include <cctz/time_zone.h>
#include <fmt/format.h>

#include "app/http/batch_body.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"

namespace hotrow::http {
namespace {

Error unreadable(const beast::error_code& status) {
  if (status == beast::http::error::header_limit) {
    return Error(Code::too_large,
                 fmt::format("the URL and headers are larger than {} KiB", head_bytes >> 10));
  }
  return Error(Code::invalid_request, fmt::format("the request is not HTTP/1.1: {}", status.message()));
}

// By its characters alone: Boost 1.81's parser refuses names that start with an address, as 10.0.0.1.test
// does.
bool is_host(std::string_view text) {
  constexpr std::string_view marks = "-._~%!$&'()*+,;=:[]";
  return std::ranges::all_of(text, [&](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) || marks.find(c) != marks.npos;
  });
}

// Removes "http://host" from a target in absolute form, and returns the host.
std::optional<std::string> take_authority(std::string& target) {
  for (const std::string_view scheme : {"http://", "https://"}) {
    if (!beast::iequals(std::string_view(target).substr(0, scheme.size()), scheme)) continue;
    const std::size_t end = std::min(target.find_first_of("/?", scheme.size()), target.size());
    std::string authority = target.substr(scheme.size(), end - scheme.size());
    target.erase(0, end);
    if (!target.starts_with('/')) target.insert(0, "/");
    return authority;
  }
  return std::nullopt;
}

// RFC 7240 has a server ignore a preference that it cannot read.
std::optional<std::chrono::seconds> preferred_wait(std::string_view preferences) {
  constexpr std::string_view name = "wait=";
  while (!preferences.empty()) {
    preferences.remove_prefix(std::min(preferences.find_first_not_of(" ,"), preferences.size()));
    const std::string_view one = preferences.substr(0, preferences.find_first_of(" ,;"));
    preferences.remove_prefix(std::min(preferences.find(','), preferences.size()));
    if (!beast::iequals(one.substr(0, name.size()), name)) continue;
    const auto seconds = parse_integer<std::uint16_t>(one.substr(name.size()));
    if (seconds > 0) return std::chrono::seconds(*seconds);
  }
  return std::nullopt;
}

}  // namespace

bool skip_empty_lines(beast::flat_buffer& input) {
  const std::string_view text(static_cast<const char*>(input.data().data()), input.size());
  input.consume(std::min(text.find_first_not_of("\r\n"), text.size()));
  return input.size() > 0;
}

RequestParser::RequestParser() {
  eager(true);
  header_limit(head_bytes);
}

std::optional<Error> RequestParser::consume(beast::flat_buffer& input) {
  Status status;
  while (!status && !is_done() && input.size() > 0) input.consume(put(input.data(), status));
  if (!status) return std::nullopt;
  if (fault_) return Error(Code::invalid_request, std::string(*fault_));
  if (status == beast::http::error::body_limit) return body_too_large(body_bytes_);
  if (status != beast::http::error::need_more) return unreadable(status);
  // Beast sets no limit on a chunk's header or on trailers.
  if (input.size() > head_bytes) return unreadable(beast::http::error::header_limit);
  return std::nullopt;
}

void RequestParser::on_request_impl(beast::http::verb, Text method, Text target, int version, Status&) {
  request_.is_http_1_0 = version == 10;
  request_.method = method;
  request_.target = target;
  body_bytes_ = request_.path().ends_with(batch_path) ? batch_bytes : limits::body_bytes;
  body_limit(body_bytes_);
}

void RequestParser::on_field_impl(beast::http::field name, Text name_text, Text value, Status& status) {
  if (is_header_done()) return;  // a trailer
  switch (name) {
    using enum beast::http::field;
    case host:
      request_.host = value;
      ++hosts_;
      break;
    case origin: request_.origin = value; break;
    case authorization: request_.authorization = value; break;
    case prefer: request_.preferred_wait = preferred_wait(value); break;
    case expect: expects_continue_ = !request_.is_http_1_0 && beast::iequals(value, "100-continue"); break;
    case transfer_encoding:
      // Beast would take the body of any other for the next request. HTTP/1.0 has none.
      if (request_.is_http_1_0 || !beast::iequals(value, "chunked"))
        status = beast::http::error::bad_transfer_encoding;
      break;
    default:
      if (beast::iequals(name_text, "traceparent")) request_.traceparent = value;
  }
}

void RequestParser::on_header_impl(Status& status) {
  fault_ = settle_host();
  if (fault_) status = beast::http::error::bad_value;
}

// As RFC 9112 has it in section 3.2. Returns what is wrong, if anything.
std::optional<std::string_view> RequestParser::settle_host() {
  if (hosts_ > 1) return "the request has more than one Host header";
  if (hosts_ == 0 && !request_.is_http_1_0) return "the request has no Host header";
  if (!is_host(request_.host)) return "the Host header is not a host with an optional port";
  auto authority = take_authority(request_.target);
  if (!authority) return std::nullopt;
  if (authority->empty() || !is_host(*authority)) return "the URL has no valid host, or has a login";
  request_.host = std::move(*authority);
  return std::nullopt;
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
  if (!response.stream) header("Content-Length", fmt::format_int(response.body.size()).c_str());
  if (response.stream && !request.is_http_1_0) header("Transfer-Encoding", "chunked");
  header("Connection", keep_alive ? "keep-alive" : "close");  // HTTP/1.0 callers need to hear either
  for (const auto& [name, value] : response.headers) header(name, value);
  out += "\r\n\r\n";
  if (request.method != "HEAD") out += response.body;
  return out;
}

std::string to_chunks(const AnswerStream::Piece& piece) {
  std::string out;
  if (!piece.text.empty()) out = fmt::format("{:x}\r\n{}\r\n", piece.text.size(), piece.text);
  if (piece.is_last) out += "0\r\n\r\n";
  return out;
}

std::string http_date() {
  return cctz::format("%a, %d %b %Y %H:%M:%S GMT", std::chrono::system_clock::now(), cctz::utc_time_zone());
}

}  // namespace hotrow::http
