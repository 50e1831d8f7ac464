package shop;

import io.hotrow.BusyException;
import io.hotrow.HotrowException;
import io.hotrow.IdReusedException;
import io.hotrow.InvalidRequestException;
import io.hotrow.LimitReachedException;
import io.hotrow.NotClaimedException;
import io.hotrow.NotFoundException;
import io.hotrow.OutcomeUnknownException;
import io.hotrow.OverloadedException;
import io.hotrow.SoldOutException;
import io.hotrow.UnavailableException;
import io.hotrow.UnknownKeyException;
import io.hotrow.WrongStateException;
import io.hotrow.spring.limit.RateLimitedException;
import org.springframework.http.HttpStatus;
import org.springframework.http.ProblemDetail;
import org.springframework.web.bind.annotation.ExceptionHandler;
import org.springframework.web.bind.annotation.RestControllerAdvice;

/** Tells the buyer what the buyer can act on. Any other failure, such as a wrong API key, is the shop's own, and gives 500. */
@RestControllerAdvice
class Problems {
  @ExceptionHandler({SoldOutException.class, LimitReachedException.class, WrongStateException.class, NotClaimedException.class,
      IdReusedException.class})
  ProblemDetail conflict(HotrowException failure) {
    return problem(HttpStatus.CONFLICT, failure);
  }

  @ExceptionHandler({UnknownKeyException.class, NotFoundException.class})
  ProblemDetail notFound(HotrowException failure) {
    return problem(HttpStatus.NOT_FOUND, failure);
  }

  @ExceptionHandler(InvalidRequestException.class)
  ProblemDetail badRequest(HotrowException failure) {
    return problem(HttpStatus.BAD_REQUEST, failure);
  }

  @ExceptionHandler(RateLimitedException.class)
  ProblemDetail tooOften(HotrowException failure) {
    return problem(HttpStatus.TOO_MANY_REQUESTS, failure);
  }

  /** The buyer may send the same request again, even if its outcome is unknown. */
  @ExceptionHandler({BusyException.class, UnavailableException.class, OverloadedException.class, OutcomeUnknownException.class})
  ProblemDetail tryAgain(HotrowException failure) {
    return problem(HttpStatus.SERVICE_UNAVAILABLE, failure);
  }

  private static ProblemDetail problem(HttpStatus status, HotrowException failure) {
    ProblemDetail problem = ProblemDetail.forStatus(status);
    problem.setProperty("code", failure.code());
    return problem;
  }
}
