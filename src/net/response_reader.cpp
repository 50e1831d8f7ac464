#include "net/response_reader.hpp"

#include <limits>
#include <optional>

#include <boost/beast/http/buffer_body.hpp>
#include <boost/beast/http/parser.hpp>

namespace hotrow::net {
namespace {

namespace http = boost::beast::http;

constexpr std::uint32_t header_limit = 64U << 10;

}  // namespace

struct ResponseReader::Impl {
  void begin() {
    parser.emplace();
    parser->header_limit(header_limit);
    parser->body_limit(std::numeric_limits<std::uint64_t>::max());
    parser->skip(headers_only);
  }

  // Parses the next piece of `pending`: the header, or some of the body.
  boost::system::error_code step() {
    const std::size_t before = response.body.size();
    const std::size_t room = std::min(pending.size(), limit - before);
    response.body.resize(before + room);
    http::buffer_body::value_type& window = parser->get().body();
    window = {.data = response.body.data() + before, .size = room};
    boost::system::error_code error;
    pending.erase(0, parser->put(boost::asio::buffer(pending), error));
    response.body.resize(before + room - window.size);
    return error;
  }

  std::size_t limit = 0;
  bool headers_only = false;
  std::optional<http::response_parser<http::buffer_body>> parser;
  std::string pending;
  HttpResponse response;
};

ResponseReader::ResponseReader(const HttpRequest& request) : impl_(std::make_unique<Impl>()) {
  impl_->limit = request.response_limit;
  impl_->headers_only = request.method == "HEAD";
  impl_->begin();
}

ResponseReader::~ResponseReader() = default;

Result<bool> ResponseReader::feed(std::string_view bytes) {
  impl_->pending += bytes;
  while (!impl_->pending.empty()) {
    const boost::system::error_code error = impl_->step();
    // Beast does not bound a chunk's header or the trailer.
    if (error == http::error::need_more && impl_->pending.size() <= header_limit) return false;
    impl_->response.truncated = error == http::error::need_buffer;
    if (impl_->response.truncated) return true;
    if (error) return Error(Code::outcome_unknown, "its answer is not valid HTTP: " + error.message());
    if (!impl_->parser->is_done()) continue;
    if (impl_->parser->get().result_int() >= 200) return true;
    impl_->begin();
  }
  return false;
}

bool ResponseReader::may_end() const { return impl_->parser->is_header_done() && impl_->parser->need_eof(); }

HttpResponse ResponseReader::take() {
  impl_->response.status = static_cast<int>(impl_->parser->get().result_int());
  return std::move(impl_->response);
}

}  // namespace hotrow::net
