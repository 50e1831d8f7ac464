package io.hotrow;

/** A claim found no open hold. The transaction must roll back. */
public final class NotClaimedException extends RefusedException {
  public NotClaimedException(String id) {
    super("not_claimed", "The reservation " + id + " cannot be claimed, because it is unknown, has ended or is already confirmed");
  }
}
