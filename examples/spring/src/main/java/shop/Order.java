package shop;

import jakarta.persistence.Entity;
import jakarta.persistence.Id;
import jakarta.persistence.Table;

/** Its id is also that of its reservation. */
@Entity
@Table(name = "orders")
public class Order {
  @Id private String id;
  private long productId;
  private int quantity;

  protected Order() {}

  Order(String id, long productId, int quantity) {
    this.id = id;
    this.productId = productId;
    this.quantity = quantity;
  }

  public String getId() {
    return id;
  }

  public long getProductId() {
    return productId;
  }

  public int getQuantity() {
    return quantity;
  }
}
