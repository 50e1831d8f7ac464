#pragma once

#include <memory>
#include <string_view>

#include "net/http_client.hpp"

namespace hotrow::net {

// Makes a response of the bytes that arrive. Interim responses, such as 100 Continue, are skipped.
class ResponseReader {
 public:
  explicit ResponseReader(const HttpRequest& request);
  ~ResponseReader();

  // Whether the response is now complete. An error says what is wrong with the bytes.
  Result<bool> feed(std::string_view bytes);
  // Whether it is complete if no more comes, as is one that states no length.
  bool may_end() const;
  HttpResponse take();

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace hotrow::net
