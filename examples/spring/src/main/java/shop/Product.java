package shop;

import jakarta.persistence.Column;
import jakarta.persistence.Entity;
import jakarta.persistence.Id;

@Entity
public class Product {
  @Id private long id;
  private String name;

  // Hibernate writes every column of a changed entity. Without updatable = false, a rename
  // during a sale would put back the counts that it had read.
  @Column(updatable = false)
  private int stockQuantity;

  @Column(updatable = false)
  private long viewCount;

  protected Product() {}

  public String getName() {
    return name;
  }

  public int getStockQuantity() {
    return stockQuantity;
  }

  public long getViewCount() {
    return viewCount;
  }

  void rename(String newName) {
    name = newName;
  }
}
