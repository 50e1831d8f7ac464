package shop;

import org.springframework.data.jpa.repository.Modifying;
import org.springframework.data.jpa.repository.NativeQuery;
import org.springframework.data.repository.CrudRepository;

interface Orders extends CrudRepository<Order, String> {
  /** Gives 1 if the hold was open. It is then confirmed if, and only if, this transaction commits. */
  @Modifying
  @NativeQuery("UPDATE hotrow_reservation SET state = 'claimed' WHERE pool = :pool AND id = :id AND state = 'held'")
  int claimHold(String pool, String id);
}
