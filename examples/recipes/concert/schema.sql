-- The hhplus concert service, on MySQL: the tables and columns that the recipe depends on, and a few rows.

CREATE TABLE concert_seat (
  id BIGINT PRIMARY KEY,
  concert_session_id BIGINT,
  seat_number INT,
  price BIGINT NOT NULL,
  status ENUM('AVAILABLE', 'TEMPORARY_RESERVED', 'CONFIRMED'),
  version BIGINT,
  updated_at DATETIME(6),
  KEY (concert_session_id, status, seat_number)
);

CREATE TABLE concert_reservation (
  id BIGINT AUTO_INCREMENT PRIMARY KEY,
  user_id BIGINT,
  status ENUM('TEMPORARY_RESERVED', 'CONFIRMED', 'CANCELED'),
  seat_ids VARCHAR(255),
  total_price BIGINT
);

-- Session 1 has five seats, of which one is sold.
INSERT INTO concert_seat (id, concert_session_id, seat_number, price, status, version) VALUES
  (1, 1, 1, 70000, 'AVAILABLE', 0), (2, 1, 2, 70000, 'AVAILABLE', 0), (3, 1, 3, 40000, 'AVAILABLE', 0),
  (4, 1, 4, 40000, 'AVAILABLE', 0), (11, 1, 5, 40000, 'CONFIRMED', 2), (12, 2, 1, 70000, 'AVAILABLE', 0);
INSERT INTO concert_reservation VALUES (1, 9, 'CONFIRMED', '[11]', 40000);
