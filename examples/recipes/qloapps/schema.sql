-- QloApps, on MySQL: the tables and columns that the recipe depends on, and a few rows.
-- Table prefix: qlo_

CREATE TABLE qlo_htl_room_information (
  id INT PRIMARY KEY,
  id_hotel INT NOT NULL,
  id_product INT NOT NULL,
  id_status INT NOT NULL
);

CREATE TABLE qlo_htl_booking_detail (
  id INT AUTO_INCREMENT PRIMARY KEY,
  id_room INT NOT NULL,
  date_from DATETIME NOT NULL,
  date_to DATETIME NOT NULL,
  is_back_order TINYINT NOT NULL,
  is_refunded TINYINT NOT NULL,
  KEY (id_room)
);

CREATE TABLE qlo_htl_cart_booking_data (
  id INT AUTO_INCREMENT PRIMARY KEY,
  id_cart INT NOT NULL,
  id_product INT NOT NULL,
  id_room INT NOT NULL,
  quantity INT NOT NULL,
  date_from DATETIME NOT NULL,
  date_to DATETIME NOT NULL,
  KEY (id_room)
);

CREATE TABLE qlo_htl_room_disable_dates (
  id_room INT NOT NULL,
  date_from DATETIME NOT NULL,
  date_to DATETIME NOT NULL
);

-- In early March 2040, room 5 is booked and room 6 is closed. The booking of room 1 was refunded.
INSERT INTO qlo_htl_room_information VALUES (1, 1, 1, 1), (2, 1, 1, 1), (3, 1, 1, 1), (4, 1, 1, 1), (5, 1, 1, 1), (6, 1, 1, 3);
INSERT INTO qlo_htl_booking_detail VALUES (1, 5, '2040-03-01', '2040-03-04', 0, 0), (2, 1, '2040-03-01', '2040-03-04', 0, 1);
INSERT INTO qlo_htl_room_disable_dates VALUES (6, '2040-03-01', '2040-03-10');
