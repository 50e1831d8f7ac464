DELETE FROM reminder;
DELETE FROM payment_reminder;
DELETE FROM order_line;
DELETE FROM orders;
DELETE FROM product;
DELETE FROM coupon;
DELETE FROM wallet;

INSERT INTO product VALUES (7, 'Limited sneakers', 10), (8, 'Concert ticket', 50);
INSERT INTO coupon VALUES ('WELCOME', 100, 0);
INSERT INTO wallet VALUES ('u5', 1000);
