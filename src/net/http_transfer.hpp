#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

#include <curl/curl.h>

#include "net/http_client.hpp"

namespace hotrow::net {

// One request as a libcurl handle, with the options that keep HttpClient's contract, and what has arrived of
// its response. For one thread at a time.
class HttpTransfer {
 public:
  // Does no I/O. Throws an `unavailable` Exception if libcurl refuses the host or an option.
  HttpTransfer(HttpRequest request, Deadline deadline);
  HttpTransfer(const HttpTransfer&) = delete;

  CURL* handle() const { return handle_.get(); }
  // Call it once, with the code with which libcurl ended the transfer.
  Result<HttpResponse> take_result(CURLcode code);
  // `unavailable` if nothing has been sent, and else `outcome_unknown`.
  Error failure(std::string_view cause) const;

 private:
  template <class Value>
  void set(CURLoption option, Value value);
  void set_address();
  void set_connection(Deadline deadline);
  void set_tls();
  void set_message();
  void set_callbacks();
  void add_header(const std::string& line);

  // Both return false to end the transfer.
  bool on_header(std::string_view line);
  bool on_body(std::string_view bytes);

  long info(CURLINFO name) const;
  std::string cause_of(CURLcode code) const;

  HttpRequest request_;
  HttpResponse response_;  // its status is 0 until the final header has ended
  bool sent_ = false;
  std::size_t header_bytes_ = 0;
  std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> url_{curl_url(), curl_url_cleanup};
  std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers_{nullptr, curl_slist_free_all};
  // Last, since it points to the other members.
  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> handle_{curl_easy_init(), curl_easy_cleanup};
};

}  // namespace hotrow::net
