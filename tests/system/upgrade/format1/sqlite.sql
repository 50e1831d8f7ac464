BEGIN TRANSACTION;
CREATE TABLE coupon (id INT PRIMARY KEY, issued INT, total INT);
INSERT INTO "coupon" VALUES(1,4,10);
CREATE TABLE coupon_issue (id INTEGER PRIMARY KEY, coupon_id INT, user_id INT, issued_at DATETIME);
INSERT INTO "coupon_issue" VALUES(1,1,7,'2020-01-01 00:00:00');
INSERT INTO "coupon_issue" VALUES(2,1,8,'2020-01-01 00:00:00');
INSERT INTO "coupon_issue" VALUES(3,1,7,'2026-12-29 06:17:07.759');
CREATE TABLE hotrow_allowance (
  user_id TEXT NOT NULL,
  row_key TEXT NOT NULL,
  pool TEXT NOT NULL,
  units BIGINT NOT NULL,
  PRIMARY KEY (user_id, row_key, pool)
) WITHOUT ROWID;
INSERT INTO "hotrow_allowance" VALUES('7','1','coupons',1);
INSERT INTO "hotrow_allowance" VALUES('8','1','coupons',1);
INSERT INTO "hotrow_allowance" VALUES('buyer of 81','1','products',4);
INSERT INTO "hotrow_allowance" VALUES('buyer of 82','1','products',3);
INSERT INTO "hotrow_allowance" VALUES('buyer of claimed','1','products',2);
INSERT INTO "hotrow_allowance" VALUES('buyer of overdue','1','products',1);
CREATE TABLE hotrow_counter (
  counter TEXT NOT NULL,
  flushed_ms BIGINT NOT NULL,
  dropped BIGINT NOT NULL DEFAULT 0,
  PRIMARY KEY (counter)
) WITHOUT ROWID;
CREATE TABLE hotrow_counter_deferred (
  counter TEXT NOT NULL,
  row_key TEXT NOT NULL,
  amount BIGINT NOT NULL,
  reason TEXT NOT NULL,
  PRIMARY KEY (counter, row_key)
) WITHOUT ROWID;
CREATE TABLE hotrow_counter_epoch (
  counter TEXT NOT NULL,
  epoch TEXT NOT NULL,
  applied BIGINT NOT NULL,
  PRIMARY KEY (counter, epoch)
) WITHOUT ROWID;
CREATE TABLE hotrow_event (
  source TEXT NOT NULL,
  last_id BIGINT NOT NULL,
  first_id BIGINT NOT NULL,
  time_ms BIGINT NOT NULL,
  events TEXT NOT NULL,
  PRIMARY KEY (source, last_id)
);
INSERT INTO "hotrow_event" VALUES('stock/products',1,1,1798525027691,'{"type":"reservation.held","subject":"81","data":{"id":"81","state":"held","items":[{"key":1,"quantity":4}],"user":"buyer of 81","expires_at":"2126-12-05T06:17:07.691Z","data":{"note":"토지"},"replayed":false}}
');
INSERT INTO "hotrow_event" VALUES('stock/products',2,2,1798525027705,'{"type":"reservation.held","subject":"82","data":{"id":"82","state":"held","items":[{"key":1,"quantity":3}],"user":"buyer of 82","expires_at":"2126-12-05T06:17:07.705Z","data":{"note":"토지"},"replayed":false}}
');
INSERT INTO "hotrow_event" VALUES('stock/products',3,3,1798525027724,'{"type":"reservation.held","subject":"claimed","data":{"id":"claimed","state":"held","items":[{"key":1,"quantity":2}],"user":"buyer of claimed","expires_at":"2126-12-05T06:17:07.724Z","data":{"note":"토지"},"replayed":false}}
');
INSERT INTO "hotrow_event" VALUES('stock/products',4,4,1798525027732,'{"type":"reservation.held","subject":"overdue","data":{"id":"overdue","state":"held","items":[{"key":1,"quantity":1}],"user":"buyer of overdue","expires_at":"2126-12-05T06:17:07.732Z","data":{"note":"토지"},"replayed":false}}
');
INSERT INTO "hotrow_event" VALUES('workflows/orders',1,1,1798525027738,'{"type":"workflow.applied","subject":"81","data":{"key":81,"action":"pay","from":"placed","to":"paid","actor":"kim","time":"2026-12-29T06:17:07.738Z","data":null,"replayed":false}}
');
INSERT INTO "hotrow_event" VALUES('stock/products',5,5,1798525027738,'{"type":"reservation.confirmed","subject":"81","data":{"id":"81","state":"confirmed","items":[{"key":1,"quantity":4}],"user":"buyer of 81","expires_at":null,"data":{"note":"토지"},"replayed":false}}
');
INSERT INTO "hotrow_event" VALUES('stock/coupons',1,1,1798525027759,'{"type":"reservation.confirmed","subject":"issued","data":{"id":"issued","state":"confirmed","items":[{"key":1,"quantity":1}],"user":"7","expires_at":null,"data":null,"replayed":false}}
');
INSERT INTO "hotrow_event" VALUES('stock/coupons',2,2,1798525027769,'{"type":"reservation.held","subject":"held","data":{"id":"held","state":"held","items":[{"key":1,"quantity":1}],"user":"8","expires_at":"2126-12-05T06:17:07.769Z","data":null,"replayed":false}}
');
CREATE TABLE hotrow_fence (
  name TEXT NOT NULL,
  token BIGINT NOT NULL CHECK (token > 0),
  PRIMARY KEY (name)
) WITHOUT ROWID;
CREATE TABLE hotrow_job (
  job TEXT NOT NULL,
  schedule TEXT NOT NULL,
  since_ms BIGINT NOT NULL,
  due_ms BIGINT,
  token BIGINT NOT NULL DEFAULT 0,
  lease_ms BIGINT NOT NULL DEFAULT 0,
  paused INTEGER NOT NULL DEFAULT 0,
  requested INTEGER NOT NULL DEFAULT 0,
  PRIMARY KEY (job)
) WITHOUT ROWID;
INSERT INTO "hotrow_job" VALUES('report','@yearly in UTC',1798525027791,NULL,1,1798525037791,1,0);
CREATE TABLE hotrow_job_command (
  job TEXT NOT NULL,
  id TEXT NOT NULL,
  command TEXT NOT NULL,
  time_ms BIGINT NOT NULL,
  PRIMARY KEY (job, id)
) WITHOUT ROWID;
CREATE TABLE hotrow_job_run (
  job TEXT NOT NULL,
  token BIGINT NOT NULL,
  tick_ms BIGINT NOT NULL,
  attempt BIGINT NOT NULL,
  by_request INTEGER NOT NULL,
  state TEXT NOT NULL,
  instance TEXT NOT NULL,
  started_ms BIGINT NOT NULL,
  finished_ms BIGINT,
  error TEXT,
  PRIMARY KEY (job, token)
) WITHOUT ROWID;
INSERT INTO "hotrow_job_run" VALUES('report',1,1798525027791,1,1,'succeeded','shop-1:100',1798525027791,1798525027800,NULL);
CREATE TABLE hotrow_relay (
  source TEXT NOT NULL,
  topic TEXT NOT NULL,
  last_id BIGINT NOT NULL,
  holder TEXT NOT NULL,
  expires_ms BIGINT NOT NULL,
  PRIMARY KEY (source, topic)
);
INSERT INTO "hotrow_relay" VALUES('stock/products','stock-events',0,'57d5d7b4c7bf5c18',1798525030668);
CREATE TABLE hotrow_reservation (
  id TEXT NOT NULL,
  pool TEXT NOT NULL,
  state TEXT NOT NULL,
  time_ms BIGINT NOT NULL,
  body TEXT NOT NULL,
  PRIMARY KEY (id, pool)
) WITHOUT ROWID;
INSERT INTO "hotrow_reservation" VALUES('81','products','confirmed',1798525027738,'{"items":[{"key":1,"quantity":4}],"user":"buyer of 81","hold_ms":3153600000000,"counted":true,"data":"{\"note\":\"토지\"}"}');
INSERT INTO "hotrow_reservation" VALUES('82','products','held',4952125027705,'{"items":[{"key":1,"quantity":3}],"user":"buyer of 82","hold_ms":3153600000000,"counted":true,"data":"{\"note\":\"토지\"}"}');
INSERT INTO "hotrow_reservation" VALUES('claimed','products','claimed',4952125027724,'{"items":[{"key":1,"quantity":2}],"user":"buyer of claimed","hold_ms":3153600000000,"counted":true,"data":"{\"note\":\"토지\"}"}');
INSERT INTO "hotrow_reservation" VALUES('held','coupons','unclaimable',4952125027769,'{"items":[{"key":1,"quantity":1}],"user":"8","hold_ms":3153600000000,"counted":true}');
INSERT INTO "hotrow_reservation" VALUES('issued','coupons','confirmed',1798525027759,'{"items":[{"key":1,"quantity":1}],"user":"7","counted":true}');
INSERT INTO "hotrow_reservation" VALUES('overdue','products','held',0,'{"items":[{"key":1,"quantity":1}],"user":"buyer of overdue","hold_ms":3153600000000,"counted":true,"data":"{\"note\":\"토지\"}"}');
CREATE TABLE hotrow_schema (
  version INTEGER NOT NULL PRIMARY KEY
);
INSERT INTO "hotrow_schema" VALUES(1);
CREATE TABLE hotrow_search_backlog (
  counter TEXT NOT NULL,
  row_key TEXT NOT NULL,
  stamp TEXT NOT NULL DEFAULT '',
  due_ms BIGINT NOT NULL DEFAULT 0,
  PRIMARY KEY (counter, row_key)
) WITHOUT ROWID;
CREATE TABLE hotrow_source (
  source TEXT NOT NULL PRIMARY KEY,
  last_id BIGINT NOT NULL
);
INSERT INTO "hotrow_source" VALUES('stock/coupons',2);
INSERT INTO "hotrow_source" VALUES('stock/products',5);
INSERT INTO "hotrow_source" VALUES('workflows/orders',1);
CREATE TABLE hotrow_transition (
  row_key TEXT NOT NULL,
  workflow TEXT NOT NULL,
  event_id BIGINT NOT NULL,
  id TEXT,
  time_ms BIGINT NOT NULL,
  body TEXT NOT NULL,
  PRIMARY KEY (row_key, workflow, event_id)
) WITHOUT ROWID;
INSERT INTO "hotrow_transition" VALUES('81','orders',1,'click',1798525027738,'{"action":"pay","from":"placed","to":"paid","key":81,"actor":"kim","reservation":"81"}');
CREATE TABLE orders (id INT PRIMARY KEY, status VARCHAR(9));
INSERT INTO "orders" VALUES(81,'paid');
INSERT INTO "orders" VALUES(82,'placed');
CREATE TABLE product (id INT PRIMARY KEY, stock INT, held INT);
INSERT INTO "product" VALUES(1,16,6);
CREATE TABLE report (runs INT);
INSERT INTO "report" VALUES(1);
CREATE INDEX hotrow_job_due ON hotrow_job (due_ms);
CREATE INDEX hotrow_search_backlog_due ON hotrow_search_backlog (counter, due_ms);
CREATE INDEX hotrow_reservation_due ON hotrow_reservation (state, pool, time_ms);
CREATE INDEX hotrow_transition_id ON hotrow_transition (id);
COMMIT;
