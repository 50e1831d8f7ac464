package shop;

import org.springframework.http.HttpStatusCode;
import org.springframework.web.ErrorResponseException;

/** Reaches the buyer as an RFC 9457 problem, with a code such as sold_out. */
class Refusal extends ErrorResponseException {
  Refusal(int status, String code) {
    super(HttpStatusCode.valueOf(status));
    getBody().setProperty("code", code);
  }
}
