#include "redis/reply.hpp"

#include <span>

#include <hiredis/hiredis.h>

namespace hotrow::redis {
namespace {

Reply to_reply(const redisReply& raw) {
  switch (raw.type) {
    case REDIS_REPLY_INTEGER: return {.type = Reply::Type::integer, .integer = raw.integer};
    case REDIS_REPLY_STATUS:
    case REDIS_REPLY_STRING: return {.type = Reply::Type::text, .text = {raw.str, raw.len}};
    case REDIS_REPLY_ERROR: return {.type = Reply::Type::error, .text = {raw.str, raw.len}};
    case REDIS_REPLY_ARRAY: break;
    default: return {};
  }
  Reply array{.type = Reply::Type::array};
  array.elements.reserve(raw.elements);
  for (const redisReply* element : std::span(raw.element, raw.elements)) {
    array.elements.push_back(to_reply(*element));
  }
  return array;
}

}  // namespace

std::string_view Reply::field(std::string_view name) const {
  for (std::size_t i = 0; i + 1 < elements.size(); i += 2) {
    if (elements[i].text == name) return elements[i + 1].text;
  }
  return {};
}

std::string_view Reply::info(std::string_view name) const {
  const std::string label = std::string(name) + ':';
  std::size_t line = 0;
  if (!text.starts_with(label)) {
    line = text.find('\n' + label);
    if (line++ == std::string::npos) return {};
  }
  const std::string_view rest = std::string_view(text).substr(line + label.size());
  return rest.substr(0, rest.find('\r'));
}

Reader::Reader() : reader_(redisReaderCreate(), redisReaderFree) {}

// A failure here stays in the reader, and next() reports it.
void Reader::feed(std::string_view bytes) { redisReaderFeed(reader_.get(), bytes.data(), bytes.size()); }

Result<std::optional<Reply>> Reader::next() {
  void* raw = nullptr;
  if (redisReaderGetReply(reader_.get(), &raw) != REDIS_OK) {
    return Error(Code::unavailable, "it does not speak the Redis protocol");
  }
  if (!raw) return std::optional<Reply>();
  const std::unique_ptr<void, void (*)(void*)> owner(raw, freeReplyObject);
  return std::optional(to_reply(*static_cast<redisReply*>(raw)));
}

}  // namespace hotrow::redis
