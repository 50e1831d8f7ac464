CREATE TABLE "hotrow_allowance" (
  "user_id" varbinary(255) NOT NULL,
  "row_key" varbinary(1024) NOT NULL,
  "pool" varchar(80) CHARACTER SET ascii COLLATE ascii_bin NOT NULL,
  "units" bigint(20) NOT NULL,
  PRIMARY KEY ("user_id","row_key","pool")
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci ROW_FORMAT=DYNAMIC;
CREATE TABLE "hotrow_counter" (
  "counter" varchar(80) CHARACTER SET ascii COLLATE ascii_bin NOT NULL,
  "flushed_ms" bigint(20) NOT NULL,
  "dropped" bigint(20) NOT NULL DEFAULT 0,
  PRIMARY KEY ("counter")
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci ROW_FORMAT=DYNAMIC;
INSERT INTO hotrow_counter VALUES ('likes', 1798524872884, 0);
INSERT INTO hotrow_counter VALUES ('views', 1798524872957, 0);
CREATE TABLE "hotrow_counter_deferred" (
  "counter" varchar(80) CHARACTER SET ascii COLLATE ascii_bin NOT NULL,
  "row_key" varbinary(1024) NOT NULL,
  "amount" bigint(20) NOT NULL,
  "reason" longblob NOT NULL,
  PRIMARY KEY ("counter","row_key")
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci ROW_FORMAT=DYNAMIC;
INSERT INTO hotrow_counter_deferred VALUES ('views', X'33', 101, X'434f4e53545241494e542060706f73742e766965777360206661696c656420666f722060746573745f396536656463643766386634602e60706f737460');
CREATE TABLE "hotrow_counter_epoch" (
  "counter" varchar(80) CHARACTER SET ascii COLLATE ascii_bin NOT NULL,
  "epoch" varchar(80) CHARACTER SET ascii COLLATE ascii_bin NOT NULL,
  "applied" bigint(20) NOT NULL,
  PRIMARY KEY ("counter","epoch")
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci ROW_FORMAT=DYNAMIC;
INSERT INTO hotrow_counter_epoch VALUES ('likes', 'bdb432df815e0559a1dde92f', 2);
INSERT INTO hotrow_counter_epoch VALUES ('views', '77094e18753e96325d4c0d2f', 3);
CREATE TABLE "hotrow_event" (
  "source" varchar(80) CHARACTER SET ascii COLLATE ascii_bin NOT NULL,
  "last_id" bigint(20) NOT NULL,
  "first_id" bigint(20) NOT NULL,
  "time_ms" bigint(20) NOT NULL,
  "events" longblob NOT NULL,
  PRIMARY KEY ("source","last_id")
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci ROW_FORMAT=DYNAMIC;
CREATE TABLE "hotrow_fence" (
  "name" varbinary(1024) NOT NULL,
  "token" bigint(20) NOT NULL CHECK ("token" > 0),
  PRIMARY KEY ("name")
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci ROW_FORMAT=DYNAMIC;
CREATE TABLE "hotrow_job" (
  "job" varchar(80) CHARACTER SET ascii COLLATE ascii_bin NOT NULL,
  "schedule" longblob NOT NULL,
  "since_ms" bigint(20) NOT NULL,
  "due_ms" bigint(20) DEFAULT NULL,
  "token" bigint(20) NOT NULL DEFAULT 0,
  "lease_ms" bigint(20) NOT NULL DEFAULT 0,
  "paused" int(11) NOT NULL DEFAULT 0,
  "requested" int(11) NOT NULL DEFAULT 0,
  PRIMARY KEY ("job"),
  KEY "hotrow_job_due" ("due_ms")
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci ROW_FORMAT=DYNAMIC;
CREATE TABLE "hotrow_job_command" (
  "job" varchar(80) CHARACTER SET ascii COLLATE ascii_bin NOT NULL,
  "id" varbinary(255) NOT NULL,
  "command" varchar(80) CHARACTER SET ascii COLLATE ascii_bin NOT NULL,
  "time_ms" bigint(20) NOT NULL,
  PRIMARY KEY ("job","id")
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci ROW_FORMAT=DYNAMIC;
CREATE TABLE "hotrow_job_run" (
  "job" varchar(80) CHARACTER SET ascii COLLATE ascii_bin NOT NULL,
  "token" bigint(20) NOT NULL,
  "tick_ms" bigint(20) NOT NULL,
  "attempt" bigint(20) NOT NULL,
  "by_request" int(11) NOT NULL,
  "state" varchar(80) CHARACTER SET ascii COLLATE ascii_bin NOT NULL,
  "instance" varbinary(255) NOT NULL,
  "started_ms" bigint(20) NOT NULL,
  "finished_ms" bigint(20) DEFAULT NULL,
  "error" longblob DEFAULT NULL,
  PRIMARY KEY ("job","token")
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci ROW_FORMAT=DYNAMIC;
CREATE TABLE "hotrow_relay" (
  "source" varchar(80) CHARACTER SET ascii COLLATE ascii_bin NOT NULL,
  "topic" varbinary(255) NOT NULL,
  "last_id" bigint(20) NOT NULL,
  "holder" varchar(80) CHARACTER SET ascii COLLATE ascii_bin NOT NULL,
  "expires_ms" bigint(20) NOT NULL,
  PRIMARY KEY ("source","topic")
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci ROW_FORMAT=DYNAMIC;
CREATE TABLE "hotrow_reservation" (
  "id" varbinary(255) NOT NULL,
  "pool" varchar(80) CHARACTER SET ascii COLLATE ascii_bin NOT NULL,
  "state" varchar(80) CHARACTER SET ascii COLLATE ascii_bin NOT NULL,
  "time_ms" bigint(20) NOT NULL,
  "body" longblob NOT NULL,
  PRIMARY KEY ("id","pool"),
  KEY "hotrow_reservation_due" ("state","pool","time_ms")
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci ROW_FORMAT=DYNAMIC;
CREATE TABLE "hotrow_schema" (
  "version" int(11) NOT NULL,
  PRIMARY KEY ("version")
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci ROW_FORMAT=DYNAMIC;
INSERT INTO hotrow_schema VALUES (1);
CREATE TABLE "hotrow_search_backlog" (
  "counter" varchar(80) CHARACTER SET ascii COLLATE ascii_bin NOT NULL,
  "row_key" varbinary(1024) NOT NULL,
  "stamp" varchar(80) CHARACTER SET ascii COLLATE ascii_bin NOT NULL DEFAULT '',
  "due_ms" bigint(20) NOT NULL DEFAULT 0,
  PRIMARY KEY ("counter","row_key"),
  KEY "hotrow_search_backlog_due" ("counter","due_ms")
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci ROW_FORMAT=DYNAMIC;
CREATE TABLE "hotrow_source" (
  "source" varchar(80) CHARACTER SET ascii COLLATE ascii_bin NOT NULL,
  "last_id" bigint(20) NOT NULL,
  PRIMARY KEY ("source")
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci ROW_FORMAT=DYNAMIC;
CREATE TABLE "hotrow_transition" (
  "row_key" varbinary(1024) NOT NULL,
  "workflow" varchar(80) CHARACTER SET ascii COLLATE ascii_bin NOT NULL,
  "event_id" bigint(20) NOT NULL,
  "id" varbinary(255) DEFAULT NULL,
  "time_ms" bigint(20) NOT NULL,
  "body" longblob NOT NULL,
  PRIMARY KEY ("row_key","workflow","event_id"),
  KEY "hotrow_transition_id" ("id")
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci ROW_FORMAT=DYNAMIC;
CREATE TABLE "page" (
  "slug" varchar(100) NOT NULL,
  "likes" int(11) DEFAULT NULL,
  "visits" int(11) DEFAULT NULL,
  PRIMARY KEY ("slug")
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;
INSERT INTO page VALUES ('cafe', 2, 0);
INSERT INTO page VALUES ('tea', 0, 0);
CREATE TABLE "post" (
  "id" bigint(20) NOT NULL,
  "views" bigint(20) DEFAULT NULL CHECK ("views" <= 100),
  PRIMARY KEY ("id")
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;
INSERT INTO post VALUES (1, 10);
INSERT INTO post VALUES (2, 5);
INSERT INTO post VALUES (3, 0);
