// HTTP/1.1 as bytes, without I/O.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/basic_parser.hpp>

#include "app/http/message.hpp"

namespace hotrow::http {

namespace beast = boost::beast;

// Drops the line ends that some callers send after a body, and says whether the input has anything else.
bool skip_empty_lines(beast::flat_buffer& input);

// Parses one request, keeping only the headers that a Request has. A target in absolute form gives the
// Request its host, and keeps only its path and query.
class RequestParser final : public beast::http::basic_parser<true> {
 public:
  RequestParser();

  // Takes from `input` as much as belongs to this request. After an error the connection is of no more use.
  std::optional<Error> consume(beast::flat_buffer& input);

  Request& request() { return request_; }
  // Whether the connection may be kept alive after this request.
  bool allows_another_request() const { return is_done() && keep_alive() && !fault_; }
  bool expects_continue() const { return expects_continue_; }

 private:
  using Text = beast::string_view;
  using Status = beast::error_code;

  void on_request_impl(beast::http::verb, Text method, Text target, int version, Status&) override;
  void on_field_impl(beast::http::field name, Text, Text value, Status& status) override;
  void on_header_impl(Status& status) override;
  std::size_t on_body_impl(Text bytes, Status&) override;
  std::size_t on_chunk_body_impl(std::uint64_t, Text bytes, Status& status) override;

  void on_response_impl(int, Text, int, Status&) override {}
  void on_body_init_impl(const boost::optional<std::uint64_t>&, Status&) override {}
  void on_chunk_header_impl(std::uint64_t, Text, Status&) override {}
  void on_finish_impl(Status&) override {}

  std::optional<std::string_view> settle_host();

  Request request_;
  std::size_t body_bytes_ = 0;  // the limit for its route
  int hosts_ = 0;
  std::optional<std::string_view> fault_;  // of the head, in words that Beast lacks
  bool expects_continue_ = false;
};

// The whole answer to `request`, for one write. Of a streamed answer it is only the head, which announces
// chunks unless the caller speaks HTTP/1.0.
std::string serialize(const Request& request, const Response& response, std::string_view date,
                      bool keep_alive);

// A piece of a streamed answer, in the chunked transfer coding.
std::string to_chunks(const AnswerStream::Piece& piece);

// The time, as the Date header has it.
std::string http_date();

}  // namespace hotrow::http
