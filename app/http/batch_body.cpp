#include "app/http/batch_body.hpp"

#include <algorithm>
#include <string>

#include <fmt/core.h>

#include "app/http/fields.hpp"
#include "base/limits.hpp"

namespace hotrow::http {
namespace {

// A batch's text, in which each object or array inside a call has been replaced by [N], N being its place in
// `parts`. So what is wrong with one body, such as its depth, cannot fail the parse of the whole.
struct Outline {
  explicit Outline(std::string_view batch);

  std::string text;
  std::vector<std::string_view> parts;
};

Outline::Outline(std::string_view batch) {
  constexpr int part_depth = 4;  // within the batch, `calls` and a call
  int depth = 0;
  std::size_t start = 0;  // of what has yet to be copied or cut out
  bool is_in_string = false;
  for (std::size_t i = 0; i < batch.size(); ++i) {
    const char c = batch[i];
    if (is_in_string) {
      is_in_string = c != '"';
      if (c == '\\') ++i;
    } else if (c == '"') {
      is_in_string = true;
    } else if ((c == '{' || c == '[') && ++depth == part_depth) {
      text.append(batch.substr(start, i - start));
      start = i;
    } else if ((c == '}' || c == ']') && depth-- == part_depth) {
      text.append("[").append(std::to_string(parts.size())).append("]");
      parts.push_back(batch.substr(start, i + 1 - start));
      start = i + 1;
    }
  }
  text.append(batch.substr(start));
}

void require_callable(const Field& path, const Request& request) {
  if (request.target.size() > head_bytes)
    throw Exception(Code::too_large, fmt::format("the path is larger than {} KiB", head_bytes >> 10));
  if (!request.target.starts_with("/v1/")) path.refuse("must start with /v1/");
  if (request.path() == batch_path) path.refuse("must not be a batch");
  if (std::ranges::any_of(request.target, [](unsigned char c) { return c <= ' ' || c == 0x7f; }))
    path.refuse("must be percent-encoded");
}

Result<Request> read_call(const Field& call, const Outline& outline, const Request& batch) try {
  call.allow_only({"method", "path", "body", "traceparent"});
  const Field path = call["path"];
  Request request{.method = call["method"].text(),
                  .target = path.text(),
                  .traceparent = Trace(batch.traceparent).traceparent(),
                  .preferred_wait = batch.preferred_wait};
  if (request.method == "HEAD") call["method"].refuse("must be GET or POST");
  require_callable(path, request);
  if (const auto trace = call.find("traceparent")) request.traceparent = trace->text();
  if (const auto body = call.find("body")) {
    const json::Array* const place = body->value().if_array();
    request.body = place ? outline.parts.at(place->at(0).to_number<std::size_t>()) : body->json_text();
  }
  if (request.body.size() > limits::body_bytes) return body_too_large(limits::body_bytes);
  return request;
} catch (const Exception& refusal) {
  return refusal.error();
}

}  // namespace

std::vector<Result<Request>> read_calls(const Request& batch) {
  const Outline outline(batch.body);
  const Body body({.target = batch.target, .body = outline.text}, {"calls"});
  const Field calls = body["calls"];
  if (calls.value().is_array() && calls.value().get_array().size() > batch_calls)
    throw Exception(Code::too_large, fmt::format("a batch has at most {} calls", batch_calls));
  const std::vector<Field> elements = calls.elements();
  std::vector<Result<Request>> requests;
  requests.reserve(elements.size());
  for (const Field& call : elements) requests.push_back(read_call(call, outline, batch));
  return requests;
}

}  // namespace hotrow::http
