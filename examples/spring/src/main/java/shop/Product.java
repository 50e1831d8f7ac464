package shop;

import jakarta.persistence.Column;
import jakarta.persistence.Entity;
import jakarta.persistence.Id;

@Entity
public class Product {
  @Id private long id;
  private String name;

  // Hibernate writes every column of a changed entity. Without updatable = false, a rename
  // during a sale would put back the count that it had read.
  @Column(updatable = false)
  private int stock;

  protected Product() {}

  public String getName() {
    return name;
  }

  public int getStock() {
    return stock;
  }

  void rename(String newName) {
    name = newName;
  }
}
